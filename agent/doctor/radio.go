package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/survey"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

// loud is how far above a silent receiver's the floor may lie before it costs much range.
const loud hal.DB = 15

func (e *exam) radioName() string {
	if e.Node.Emulated {
		return "the emulated " + string(e.Template.Chip)
	}
	return "the " + string(e.Template.Chip)
}

// radioFailed adds what a driver cannot know to its own account of a fault.
func (e *exam) radioFailed(err error) {
	remedy := "check the cable and the board's firmware"
	switch chip := e.Template.Board.Chip; {
	case e.Node.Emulated:
		remedy = "start the testbed that air names, with this network's keys"
	case chip == board.NRF24:
		remedy = "check each wire, and give the module 3.3 V and a capacitor; pins are BCM numbers, not header positions"
	case chip == board.SX1276:
		remedy = "reseat the board; pins are BCM numbers, not the wiringPi ones of some manuals; an SX1262 board cannot work"
	}
	e.failed("radio", err, remedy)
}

func (e *exam) checkRadio(ctx context.Context) {
	radio, release, err := e.OpenRadio()
	if err != nil {
		e.radioFailed(err)
		return
	}
	defer release()
	e.ok("radio", "%s answers", e.radioName())

	mesh := e.Template.Mesh()
	options := survey.Options{
		Profile: mesh.Profile, Detector: mesh.Detector, Period: time.Millisecond,
		Dwell: max(time.Second/time.Duration(len(mesh.Channels)), 3*radio.Capabilities().LevelEvery),
	}
	for _, frequency := range mesh.Channels {
		found, err := survey.Listen(ctx, radio, frequency, options)
		if err != nil {
			e.radioFailed(err)
			return
		}
		e.judgeNoise(frequency, found.Floor, found.State)
	}
}

func (e *exam) checkRadioInUse() {
	radio, mesh := e.status.Radio, e.status.Mesh
	if radio.Fault != "" {
		e.radioFailed(fmt.Errorf("the agent says: %s", radio.Fault))
		return
	}
	e.ok("radio", "%s answers the agent", e.radioName())
	if radio.Faults > 0 {
		e.warn("radio", fmt.Sprintf("it has failed and recovered; faults so far: %d", radio.Faults), "check its supply and its contacts")
	}
	e.judgeNoise(mesh.Frequency, mesh.Floor, mesh.State)
}

func (e *exam) judgeNoise(frequency hal.Hertz, floor *hal.DBm, state jam.State) {
	const remedy = "move the antenna away from supplies, screens and other radios, or compare channels with 'dipper survey'"
	silent, measures := e.Template.Emission.Profile.NoiseFloor, e.Template.Capabilities
	switch {
	case state == jam.Jammed || state == jam.Congested:
		e.warn("noise", fmt.Sprintf("%v is %s", frequency, state), remedy)
	case floor == nil:
		e.warn("noise", fmt.Sprintf("%v has given no level yet", frequency), "try again in a few seconds")
	case measures.OneBit && *floor < measures.Threshold:
		e.ok("noise", "%v is below %.0f dBm, which is all that this chip can tell", frequency, measures.Threshold)
	case floor.Over(silent) > loud:
		e.warn("noise", fmt.Sprintf("%v has a floor of %.0f dBm, %.0f dB above a silent channel", frequency, *floor, floor.Over(silent)), remedy)
	default:
		e.ok("noise", "%v has a floor of %.0f dBm", frequency, *floor)
	}
}
