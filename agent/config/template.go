package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

// TeeSlack is how late a real node may answer through a tee.
const TeeSlack = 100 * time.Millisecond

// Template is checked settings, ready to start any number of nodes. It is safe to share.
type Template struct {
	Chip     Chip
	Board    board.Board  // driver and wiring, with the user's keys laid over any preset
	Emission hal.Emission // profile, channels, power and gains
	Region   hal.Region   // the zero value only for an ideal radio that names none

	// Capabilities is what a simulated radio of this kind reports.
	Capabilities hal.Capabilities

	mesh mesh.Config
}

// Check finds whatever is wrong with settings that have just been decoded.
func (s *Settings) Check() error {
	chip, _, err := s.Radio.hardware()
	if err != nil {
		return s.Explain(err)
	}
	radio, modem := s.Source.Get("radio"), s.Radio.modem(chip)
	choice := fmt.Sprintf("the %s modem of an %s radio", modem, chip)
	if err := radio.Exclude(&s.Radio, unsuitedKeys[modem], choice, "board", "chip", "modem"); err != nil {
		return err
	}
	if s.Radio.FrameTime > 0 {
		if err := radio.Exclude(&s.Radio, []string{"bitrate"}, "frame_time", "frame_time"); err != nil {
			return err
		}
	}
	if err := s.checkEnergy(); err != nil {
		return err
	}
	_, err = s.Template()
	return err
}

// Template works out what the settings mean, and configures their methods once.
func (s *Settings) Template() (*Template, error) {
	t, err := s.Radio.template()
	if err != nil {
		return nil, s.Explain(err)
	}
	t.mesh = mesh.Config{
		Profile: t.Emission.Profile, Channels: t.Emission.Channels, Radio: t.Capabilities,
		Beacon: s.Beacon, Stats: s.Stats, Handshake: s.Handshake,
	}
	if err := s.configureMethods(&t.mesh); err != nil {
		return nil, err
	}
	return t, nil
}

// Explain points a driver's [*hal.SetupError] at its line. It returns other errors as they are.
func (s *Settings) Explain(err error) error {
	setup, ok := errors.AsType[*hal.SetupError](err)
	if !ok {
		return err
	}
	key := "radio"
	if setup.Setting != "" {
		key += "." + setup.Setting
	}
	return s.Source.Blame(key, setup.Problem, setup.Remedy)
}

// Setup is what a driver needs.
func (t *Template) Setup() hal.Setup {
	return hal.Setup{Profile: t.Emission.Profile, Channel: t.Emission.Channels[0], Power: t.Emission.Power}
}

// Describe says in a line what the radio emits on its first channel, and how often it may.
func (t *Template) Describe() string {
	e := t.Emission
	text := fmt.Sprintf("%s, %v, %v EIRP", t.Region.Name, e.Channels[0], e.Power.Plus(e.AmplifierGain+e.AntennaGain))
	if i, err := t.Region.BandOf(e, e.Channels[0]); err == nil && t.Region.Bands[i].Duty < 1 {
		text += fmt.Sprintf(", on the air at most %.3g%% of the time", 100*t.Region.Bands[i].Duty)
	}
	if len(e.Channels) > 1 {
		text += fmt.Sprintf(", %d channels in all", len(e.Channels))
	}
	return text
}

// Mesh returns one node's configuration, with a limiter of its own and the simulated
// capabilities. The host adds ID, Key, Boot and Seed, and a real radio's capabilities.
func (t *Template) Mesh() mesh.Config {
	config := t.mesh
	var err error
	if config.Limiter, err = t.limiter(); err != nil {
		panic("a template's emission was made unlawful after its check: " + err.Error())
	}
	return config
}

func (t *Template) limiter() (*hal.Limiter, error) {
	if t.Chip == Ideal && t.Region.Name == "" {
		return nil, nil
	}
	return hal.NewLimiter(t.Region, t.Emission)
}

func (r *Radio) template() (*Template, error) {
	chip, hardware, err := r.hardware()
	if err != nil {
		return nil, err
	}
	t := &Template{Chip: chip, Board: hardware, Capabilities: chips[chip].measures}
	if chip != Ideal || r.Region != "" {
		if t.Region, err = hal.RegionNamed(r.Region); err != nil {
			return nil, err
		}
	}
	profile, err := r.profile(chip, t.Region)
	if err != nil {
		return nil, err
	}
	profile.Slack = cmp.Or(r.Slack, profile.Slack)
	t.Emission = hal.Emission{
		Profile: profile, Channels: slices.Clone(r.Channels),
		AmplifierGain: hardware.AmplifierGain, AntennaGain: r.AntennaGain,
	}
	if err := checkChannels(chip, t.Emission); err != nil {
		return nil, err
	}
	return t, t.setPower(r.Power)
}

// setPower takes the power asked for, or else the chip's usual one as far as the region allows.
func (t *Template) setPower(asked hal.DBm) error {
	spec, power := chips[t.Chip], &t.Emission.Power
	if *power = asked; !asked.Known() {
		for *power = spec.usualPower; *power > spec.leastPower; *power-- {
			if _, err := t.limiter(); err == nil {
				break
			}
		}
	}
	if _, err := t.limiter(); err != nil {
		return err
	}
	if *power < spec.leastPower || *power > spec.mostPower {
		return mistake("power", fmt.Sprintf("an %s cannot transmit at %v", t.Chip, *power),
			fmt.Sprintf("choose from %v to %v, and put an amplifier in amplifier_gain or an attenuator in antenna_gain", spec.leastPower, spec.mostPower))
	}
	if step := spec.powerStep; step > 0 {
		*power = spec.leastPower.Plus(step * hal.DB(math.Floor(float64(power.Over(spec.leastPower)/step))))
	}
	t.Capabilities.Power = *power
	return nil
}
