package hal_test

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/hal"
)

func limiter(region string, e hal.Emission) (*hal.Limiter, error) {
	r, err := hal.RegionNamed(region)
	if err != nil {
		return nil, err
	}
	return hal.NewLimiter(r, e)
}

func emission(p hal.Profile, power hal.DBm, channels ...hal.Hertz) hal.Emission {
	return hal.Emission{Profile: p, Power: power, Channels: channels}
}

func TestBandRules(t *testing.T) {
	narrow, wide, nrf := hal.LoRaProfile(7, 125*hal.KHz), hal.LoRaProfile(7, 500*hal.KHz), hal.ShockBurstProfile(hal.Mbps)
	withGain := func(e hal.Emission, amplifier, antenna hal.DB) hal.Emission {
		e.AmplifierGain, e.AntennaGain = amplifier, antenna
		return e
	}
	for name, c := range map[string]struct {
		region string
		e      hal.Emission
		blames string // empty if lawful
	}{
		"no region":                   {"", emission(narrow, 14, 868_100_000), "region"},
		"region in lower case":        {"eu868", emission(narrow, 14, 868_100_000), ""},
		"a dipole at the limit":       {"EU868", withGain(emission(narrow, 14, 868_100_000), 0, 2.15), ""},
		"a better antenna":            {"EU868", withGain(emission(narrow, 14, 868_100_000), 0, 3), "power"},
		"over a band's edge":          {"EU868", emission(narrow, 14, 868_050_000), "channels"},
		"in an alarm band":            {"EU868", emission(narrow, 14, 869_300_000), "channels"},
		"a bad second channel":        {"EU868", emission(narrow, 14, 868_100_000, 915*hal.MHz), "channels"},
		"filling the 10% band":        {"EU868", emission(hal.LoRaProfile(7, 250*hal.KHz), 27, 869_525_000), ""},
		"too wide for the 10% band":   {"EU868", emission(wide, 14, 869_525_000), "channels"},
		"unknown power":               {"EU868", emission(narrow, hal.UnknownLevel(), 868_100_000), "power"},
		"EU433":                       {"EU433", emission(narrow, 14, 433_920_000), "power"},
		"wide in the US":              {"US915", withGain(emission(wide, 30, 903*hal.MHz), 0, 6), ""},
		"narrow in the US":            {"US915", emission(narrow, 14, 903*hal.MHz), "bandwidth"},
		"narrow and faint in the US":  {"US915", emission(narrow, -1, 903*hal.MHz), ""},
		"the fastest FSK in the US":   {"US915", emission(hal.FSKProfile(250*hal.Kbps), 14, 903*hal.MHz), "bandwidth"},
		"over a watt into an antenna": {"US915", withGain(emission(wide, 17, 903*hal.MHz), 15, -10), "power"},
		"too slow for a dwell limit":  {"AS923", emission(hal.LoRaProfile(9, 125*hal.KHz), 14, 923_200_000), "sf"},
		"nRF24 channel 84":            {"ISM2400", emission(nrf, 0, 2484*hal.MHz), "channels"},
		"nRF24 with an amplifier":     {"ISM2400", withGain(emission(nrf, 0, 2476*hal.MHz), 20, 0), "power"},
	} {
		_, err := limiter(c.region, c.e)
		mistake, refused := errors.AsType[*hal.SetupError](err)
		if (err != nil) != (c.blames != "") || err != nil && (!refused || mistake.Setting != c.blames) {
			t.Errorf("%s: got %v, want blame on %q", name, err, c.blames)
		}
	}
}

func TestLimiterRefusesWhatCanNeverGo(t *testing.T) {
	const channel = 923_200_000
	p := hal.LoRaProfile(8, 125*hal.KHz)
	l, err := limiter("AS923", emission(p, 14, channel))
	if err != nil {
		t.Fatal(err)
	}
	if l.MaxFrame() != 138 {
		t.Errorf("400 ms hold 138 bytes, not %d", l.MaxFrame())
	}
	if l.Earliest(time.Hour, channel, p.Airtime(139), hal.Urgent) != hal.Never {
		t.Error("it allows a frame over the dwell limit")
	}
	if l.Earliest(time.Hour, channel+hal.MHz, p.Airtime(1), hal.Urgent) != hal.Never {
		t.Error("it allows a channel that was never checked")
	}
}

type burst struct{ start, end time.Duration }

// busiestHour is exact, because the busiest hour can always be slid to begin with a burst.
func busiestHour(bursts []burst) (most time.Duration) {
	var whole time.Duration // of the bursts from i up to next
	next := 0
	for _, first := range bursts {
		for ; next < len(bursts) && bursts[next].start < first.start+time.Hour; next++ {
			whole += bursts[next].end - bursts[next].start
		}
		most = max(most, whole-max(0, bursts[next-1].end-first.start-time.Hour))
		whole -= first.end - first.start
	}
	return most
}

func TestNoHourExceedsTheDutyCycleAcrossRestarts(t *testing.T) {
	bands := []struct {
		channels []hal.Hertz // of one band
		hourly   time.Duration
	}{
		{[]hal.Hertz{864_000_000}, 3600 * time.Millisecond},
		{[]hal.Hertz{868_100_000, 868_300_000, 868_500_000}, 36 * time.Second},
		{[]hal.Hertz{869_525_000}, 360 * time.Second},
	}
	rapid.Check(t, func(t *rapid.T) {
		band := rapid.SampledFrom(bands).Draw(t, "band")
		p := hal.LoRaProfile(rapid.IntRange(7, 12).Draw(t, "sf"), 125*hal.KHz)
		upTo := func(most time.Duration, label string) time.Duration {
			return time.Duration(rapid.Int64Range(0, int64(most)).Draw(t, label))
		}
		var bursts []burst
		var boot time.Duration
		for range rapid.IntRange(1, 6).Draw(t, "boots") {
			l, err := limiter("EU868", emission(p, 14, band.channels...))
			if err != nil {
				t.Skip("too slow for the band")
			}
			var now time.Duration
			// Saving up and then sending greedily is the hardest on the limit.
			for range rapid.IntRange(1, 3).Draw(t, "spells") {
				now += upTo(2*time.Hour, "rest")
				airtime := p.Airtime(rapid.IntRange(1, l.MaxFrame()).Draw(t, "bytes"))
				claim := rapid.SampledFrom([]hal.Claim{hal.Ordinary, hal.Urgent}).Draw(t, "claim")
				for end := now + upTo(90*time.Minute, "spell"); now < end; now += airtime {
					channel := band.channels[len(bursts)%len(band.channels)]
					now = l.Earliest(now, channel, airtime, claim)
					l.Spend(now, channel, airtime)
					bursts = append(bursts, burst{boot + now, boot + now + airtime})
				}
			}
			boot += now
		}
		if got := busiestHour(bursts); got > band.hourly {
			t.Fatalf("one hour holds %v of airtime, over the limit of %v", got, band.hourly)
		}
	})
}

func TestSaturatedNodeUsesItsShareAndCanStillAcknowledge(t *testing.T) {
	const channel = 869_525_000
	p := hal.LoRaProfile(7, 125*hal.KHz)
	l, err := limiter("EU868", emission(p, 14, channel))
	if err != nil {
		t.Fatal(err)
	}
	var used time.Duration
	for now, airtime := time.Duration(0), p.Airtime(100); now < time.Hour; used += airtime {
		now = l.Earliest(now, channel, airtime, hal.Ordinary)
		l.Spend(now, channel, airtime)
		if now += airtime; l.Earliest(now, channel, p.Airtime(25), hal.Urgent) != now {
			t.Fatalf("at %v an acknowledgement has to wait", now)
		}
	}
	if used < 340*time.Second {
		t.Errorf("it used only %v of 360 s", used)
	}
}
