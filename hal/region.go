package hal

import (
	"fmt"
	"strings"
	"time"
)

// Band is a stretch of spectrum with one set of rules. The whole signal must lie inside it.
type Band struct {
	Low, High    Hertz
	MaxEIRP      DBm
	MaxConducted DBm           // zero when only radiated power is limited
	Duty         float64       // share of any hour that a transmitter may use; 1 when unlimited
	Dwell        time.Duration // longest single transmission; zero when unlimited

	// Signals narrower than WideBand must stay under NarrowEIRP, because Dipper does not hop
	// the way that the rules for narrow signals require.
	WideBand   Hertz
	NarrowEIRP DBm
}

// Region is a named set of bands. These are engineering defaults: national rules differ.
type Region struct {
	Name  string
	Bands []Band
}

// dipole turns a limit stated as ERP into EIRP.
const dipole = 2.15

// Regions lists every region that a radio can be set to.
func Regions() []Region {
	return []Region{
		{"EU868", []Band{
			{Low: 863_000 * KHz, High: 865_000 * KHz, MaxEIRP: 14 + dipole, Duty: 0.001},
			{Low: 865_000 * KHz, High: 868_000 * KHz, MaxEIRP: 14 + dipole, Duty: 0.01},
			{Low: 868_000 * KHz, High: 868_600 * KHz, MaxEIRP: 14 + dipole, Duty: 0.01},
			{Low: 868_700 * KHz, High: 869_200 * KHz, MaxEIRP: 14 + dipole, Duty: 0.001},
			{Low: 869_400 * KHz, High: 869_650 * KHz, MaxEIRP: 27 + dipole, Duty: 0.1},
			{Low: 869_700 * KHz, High: 870_000 * KHz, MaxEIRP: 14 + dipole, Duty: 0.01},
		}},
		{"EU433", []Band{{Low: 433_050 * KHz, High: 434_790 * KHz, MaxEIRP: 10 + dipole, Duty: 0.1}}},
		{"US915", []Band{{Low: 902 * MHz, High: 928 * MHz, MaxEIRP: 36, MaxConducted: 30, Duty: 1, WideBand: 500 * KHz, NarrowEIRP: -1}}},
		{"AU915", []Band{{Low: 915 * MHz, High: 928 * MHz, MaxEIRP: 30, Duty: 1, WideBand: 500 * KHz, NarrowEIRP: -1}}},
		{"AS923", []Band{{Low: 915 * MHz, High: 928 * MHz, MaxEIRP: 16, Duty: 0.01, Dwell: 400 * time.Millisecond}}},
		{"IN865", []Band{{Low: 865 * MHz, High: 867 * MHz, MaxEIRP: 30, Duty: 1}}},
		{"ISM2400", []Band{{Low: 2400 * MHz, High: 2_483_500 * KHz, MaxEIRP: 10, Duty: 1}}},
	}
}

// RegionNamed finds a region, whatever the case of its name.
func RegionNamed(name string) (Region, error) {
	var names []string
	for _, region := range Regions() {
		if strings.EqualFold(region.Name, name) {
			return region, nil
		}
		names = append(names, region.Name)
	}
	problem := fmt.Sprintf("there is no region %q", name)
	if name == "" {
		problem = "the radio has no region, so its band rules are unknown"
	}
	return Region{}, &SetupError{"region", problem, "set radio.region to one of " + strings.Join(names, ", ")}
}

// Emission is everything about a transmitter that band rules judge.
type Emission struct {
	Profile       Profile
	Channels      []Hertz
	Power         DBm // at the chip's output
	AmplifierGain DB
	AntennaGain   DB // over isotropic, less cable loss
}

// BandOf returns the index of the band in which the emission is lawful on a channel.
func (r Region) BandOf(e Emission, channel Hertz) (int, error) {
	half := e.Profile.Bandwidth / 2
	var spans []string
	for i, band := range r.Bands {
		if channel-half >= band.Low && channel+half <= band.High {
			return i, band.checkPower(r.Name, e, channel)
		}
		if lowest, highest := band.Low+half, band.High-half; lowest < highest {
			spans = append(spans, fmt.Sprintf("%v to %v", lowest, highest))
		} else if lowest == highest {
			spans = append(spans, lowest.String())
		}
	}
	problem := fmt.Sprintf("%s does not allow a signal %v wide at %v", r.Name, e.Profile.Bandwidth, channel)
	return 0, &SetupError{"channels", problem, "narrow the signal, or choose a channel from " + strings.Join(spans, ", ")}
}

func (b Band) checkPower(region string, e Emission, channel Hertz) error {
	conducted := e.Power.Plus(e.AmplifierGain)
	radiated := conducted.Plus(e.AntennaGain)
	width := e.Profile.Bandwidth
	if e.Profile.Modem == FSK {
		width /= 2 // the rule measures 6 dB down, where FSK is little wider than its two tones
	}
	if e.Profile.Modem != Ideal && width < b.WideBand && radiated > b.NarrowEIRP {
		return &SetupError{
			"bandwidth",
			fmt.Sprintf("%s allows no signal narrower than %v above %v, and this one is %v wide", region, b.WideBand, b.NarrowEIRP, width),
			fmt.Sprintf("use LoRa with radio.bandwidth: %v", b.WideBand),
		}
	}
	excess := radiated.Over(b.MaxEIRP)
	problem := fmt.Sprintf("%s allows %v EIRP at %v, but power and gains add up to %v", region, b.MaxEIRP, channel, radiated)
	if over := conducted.Over(b.MaxConducted); b.MaxConducted != 0 && over > excess {
		excess = over
		problem = fmt.Sprintf("%s allows %v into the antenna, not %v", region, b.MaxConducted, conducted)
	}
	const rounding = 1e-9
	if !(excess <= rounding) { // NaN must fail too
		return &SetupError{"power", problem, fmt.Sprintf("set radio.power to %v or less", e.Power.Plus(-excess))}
	}
	return nil
}
