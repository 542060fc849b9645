package hal_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// The LoRa rows are those on which RadioLib's and LoRaMac-node's formulas agree.
func TestWorkedAirtimes(t *testing.T) {
	lora := func(sf int) hal.Profile { return hal.LoRaProfile(sf, 125*hal.KHz) }
	sturdy := lora(12)
	sturdy.CodingRate = 8
	for _, c := range []struct {
		profile hal.Profile
		bytes   int
		micros  time.Duration
	}{
		{lora(7), 13, 46_336},
		{lora(7), 255, 399_616},
		{lora(9), 51, 328_704},
		{lora(10), 24, 370_688},
		{lora(11), 51, 1_314_816},
		{lora(12), 64, 2_793_472},
		{sturdy, 255, 14_032_896},
		{hal.FSKProfile(50 * hal.Kbps), 20, 4_960},
		{hal.ShockBurstProfile(hal.Mbps), 32, 320},
		{hal.ShockBurstProfile(250 * hal.Kbps), 32, 1_316 - 9*4}, // without the nine control bits
	} {
		if got := c.profile.PacketTime(c.bytes); got != c.micros*time.Microsecond {
			t.Errorf("%d bytes of %+v take %v, want %v", c.bytes, c.profile.Waveform(), got, c.micros*time.Microsecond)
		}
	}
}

func TestLargestPayloadWithinADwellLimit(t *testing.T) {
	for sf, most := range map[int]int{8: 138, 9: 66, 10: 24} {
		p := hal.LoRaProfile(sf, 125*hal.KHz)
		if limit := 400 * time.Millisecond; p.Airtime(most) > limit || p.Airtime(most+1) <= limit {
			t.Errorf("at SF%d, %d bytes take %v and one more %v", sf, most, p.Airtime(most), p.Airtime(most+1))
		}
	}
}

func TestLowRateOptimisation(t *testing.T) {
	for _, c := range []struct {
		sf             int
		bandwidth      hal.Hertz
		semtech, rnode bool
	}{
		{10, 125_000, false, false},
		{11, 125_000, true, false},
		{12, 125_000, true, true},
		{12, 250_000, true, false},
		{12, 500_000, false, false},
		{10, 62_500, true, false},
	} {
		semtech, rnode := hal.LoRaProfile(c.sf, c.bandwidth).LowRate, hal.RNodeProfile(c.sf, c.bandwidth).LowRate
		if semtech != c.semtech || rnode != c.rnode {
			t.Errorf("got %v and %v for %+v", semtech, rnode, c)
		}
	}
}

func TestLoRaLinkBudget(t *testing.T) {
	p := hal.LoRaProfile(7, 500*hal.KHz)
	if p.NoiseFloor.String() != "-111.01dBm" || p.MinSINR != -7.5 {
		t.Errorf("floor %v, limit %v", p.NoiseFloor, p.MinSINR)
	}
}
