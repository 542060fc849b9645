package pathloss_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/trial/pathloss"
)

// The levels are those of Goldoni, Prando, Vizziello, Savazzi and Gamba (2019), in radio mode 1.
func TestRecoversRealSites(t *testing.T) {
	for site, want := range map[string]pathloss.Model{
		"outdoor_LOS": {Exponent: 2.13, At1m: -38.3, Heard: 12},
		"indoor_LOS":  {Exponent: 2.16, At1m: -43.0, Heard: 8},
		"indoor_NLOS": {Exponent: 3.12, At1m: -45.3, Heard: 7},
	} {
		text, err := os.ReadFile(testenv.Data(t, "lora-goldoni/"+site+"_avg_rssi_dist.txt"))
		if err != nil {
			t.Fatal(err)
		}
		var samples []pathloss.Sample
		for line := range strings.Lines(string(text)) {
			var s pathloss.Sample
			if _, err := fmt.Sscan(line, &s.Distance, &s.Level); err == nil && s.Level != 0 {
				samples = append(samples, s)
			}
		}
		got, _ := pathloss.Fit(samples, 5)
		t.Logf("%s: exponent %.3f ± %.2f, %v at 1 m, shadowing %v", site, got.Exponent, got.CI99, got.At1m, got.Shadowing)
		if math.Abs(got.Exponent-want.Exponent) > 0.005 || math.Abs(float64(got.At1m-want.At1m)) > 0.05 || got.Heard != want.Heard {
			t.Errorf("%s: got %+v, want %+v", site, got, want)
		}
	}
}

func TestUnheardLinksKeepTheSlopeTrue(t *testing.T) {
	const sensitivity = -118
	truth, random := pathloss.Model{Exponent: 3, At1m: -17}, rand.New(rand.NewPCG(1, 2))
	var samples []pathloss.Sample
	for range 3000 {
		distance := hal.Meters(6000 * math.Sqrt(random.Float64()))
		level := truth.Level(distance) + hal.DBm(6*random.NormFloat64())
		samples = append(samples, pathloss.Sample{Distance: distance, Level: max(level, sensitivity), Below: level < sensitivity})
	}
	got, _ := pathloss.Fit(samples, 5)
	if math.Abs(got.Exponent-3) > got.CI99 || got.CI99 > 0.3 || math.Abs(float64(got.Shadowing-6)) > 0.4 {
		t.Errorf("got %+v, want an exponent of 3 and 6 dB of shadowing", got)
	}
	if naive, _ := pathloss.Fit(slices.DeleteFunc(samples, func(s pathloss.Sample) bool { return s.Below }), 5); naive.Exponent > 2.5 {
		t.Errorf("the heard links alone give %.2f, so this site tests nothing", naive.Exponent)
	}
}

func TestExponentIsAssumedWhenLinksCannotTell(t *testing.T) {
	for _, samples := range [][]pathloss.Sample{
		{{Distance: 100, Level: -80}},
		{{Distance: 100, Level: -79}, {Distance: 100, Level: -80}, {Distance: 100, Level: -81}},
		{{Distance: 99, Level: -83}, {Distance: 100, Level: -74}, {Distance: 101, Level: -83}},
	} {
		if got, ok := pathloss.Fit(samples, 3); !ok || !got.Assumed || got.Exponent != 3 || math.Abs(float64(got.Level(100)+80)) > 0.01 {
			t.Errorf("%v: got %+v", samples, got)
		}
	}
	if _, ok := pathloss.Fit([]pathloss.Sample{{Distance: 9, Level: -100, Below: true}}, 3); ok {
		t.Error("there is a fit with no link heard")
	}
}
