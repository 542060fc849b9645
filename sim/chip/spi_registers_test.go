package chip_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// probe talks to a model in bare bytes, so that these tests rest on the datasheets' values alone.
type probe struct {
	*testing.T
	spibus.Bus
	conn       spi.Conn
	model      spiModel
	port, peer *virtual.BenchPort
	setup      hal.Setup
}

// withProbe runs a test on a chip that is fresh from reset, or that its driver has set up.
func withProbe(t *testing.T, setup hal.Setup, driven bool, test func(*probe)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		bench := virtual.NewBench(setup.Profile)
		p := &probe{T: t, port: bench.Port(), peer: bench.Port(), setup: setup}
		p.model = spiRadio{setup: setup}.newModel(p.port)
		if driven {
			if _, err := (spiRadio{setup: setup}).opener(p.model)(); err != nil {
				t.Fatal(err)
			}
		}
		p.Bus, _ = p.model.Claim()
		p.conn, _ = p.Port.Connect(physic.MegaHertz, spi.Mode0, 8)
		test(p)
	})
}

// do makes transfers written in hex and parted by spaces, and returns what the last one read
// after its first byte.
func (p *probe) do(transfers string) (reply []byte) {
	p.Helper()
	for transfer := range strings.FieldsSeq(transfers) {
		w, err := hex.DecodeString(transfer)
		reply = make([]byte, len(w))
		if err != nil || p.conn.Tx(w, reply) != nil {
			p.Fatalf("cannot send %q", transfer)
		}
	}
	return reply[1:]
}

func (p *probe) want(transfers, reply, why string) {
	p.Helper()
	if got := hex.EncodeToString(p.do(transfers)); !strings.EqualFold(got, reply) {
		p.Errorf("%s: %s gave %s, want %s", why, transfers, got, reply)
	}
}

// arrive sends a packet to the chip at a level, and waits until it has ended.
func (p *probe) arrive(data []byte, level hal.DBm) {
	time.Sleep(time.Millisecond)
	airtime := p.setup.Profile.PacketTime(len(data))
	tuning := virtual.Tuning{Frequency: p.setup.Channel, Waveform: p.setup.Profile.Waveform()}
	p.peer.Send(virtual.Packet{Tuning: tuning, Power: level.Plus(virtual.BenchLoss), Airtime: airtime, Data: data})
	time.Sleep(airtime + time.Microsecond)
}

func (p *probe) wantMisuse(word string) {
	p.Helper()
	if all := strings.Join(p.model.Misuses(), "; "); !strings.Contains(all, word) {
		p.Errorf("no misuse mentions %q: %s", word, all)
	}
}

var (
	lora868 = hal.Setup{Profile: hal.LoRaProfile(7, 125*hal.KHz), Channel: 868_100_000, Power: 14}
	fsk868  = hal.Setup{Profile: hal.FSKProfile(50 * hal.Kbps), Channel: 869_525_000, Power: 17}
	nrf76   = hal.Setup{Profile: hal.ShockBurstProfile(250 * hal.Kbps), Channel: 2476 * hal.MHz}
)

func TestDriversWriteTheWorkedValues(t *testing.T) {
	slowest := hal.Setup{Profile: hal.LoRaProfile(12, 125*hal.KHz), Channel: 433_920_000, Power: 2}
	slowest.Profile.CodingRate = 8
	wide := hal.Setup{Profile: hal.LoRaProfile(7, 500*hal.KHz), Channel: 915 * hal.MHz, Power: 14}
	for setup, registers := range map[hal.Setup]string{
		lora868: "06=D90666 09=8C 0C=23 1D=7274 26=04 20=0008 2F=400043 36=03 33=27 3B=1D 39=12 4D=84",
		slowest: "06=6C7AE1 09=80 1D=78C4 26=0C",
		wide:    "06=E4C000 31=C3 36=02 3A=64",
		fsk868:  "02=0280019AD9619A8F 0D=1E 12=0B12 1F=AA 25=0005 35=8F",
		nrf76:   "00=0F 01=00 03=03 04=00 05=4C 06=27 0A=C6723E99D1 10=C6723E99D1 11=20 1C=00 1D=00",
	} {
		withProbe(t, setup, true, func(p *probe) {
			for register := range strings.FieldsSeq(registers) {
				address, value, _ := strings.Cut(register, "=")
				p.want(address+strings.Repeat("0", len(value)), value, string(setup.Profile.Modem))
			}
		})
	}
}

func TestSX127xModesAndPages(t *testing.T) {
	withProbe(t, lora868, false, func(p *probe) {
		p.want("4200", "12", "version")
		p.want("010000000000000000", "091A0B00526C8000", "FSK standby at 434 MHz")
		p.want("8181 0100", "01", "the modem changes only in sleep")
		p.want("8180 0E00", "80", "LoRa has its own page")
		p.want("81C0 3000", "90", "bit 6 shows the FSK page")
		p.do("8180 80AB")
		p.wantMisuse("FIFO")
		p.do("8181 86E4C000 8185 9D92")
		p.wantMisuse("calibration")
		p.wantMisuse("errata")
		p.wantMisuse("outside sleep and standby")
		_ = p.Reset.Out(gpio.Low)
		time.Sleep(time.Millisecond)
		_ = p.Reset.Out(gpio.High)
		p.want("4200", "00", "it needs 5 ms to start")
		time.Sleep(5 * time.Millisecond)
		p.want("0100", "09", "reset")
	})
}

func TestSX127xLoRaReception(t *testing.T) {
	withProbe(t, lora868, true, func(p *probe) {
		_ = p.Interrupt.In(gpio.PullDown, gpio.RisingEdge)
		p.arrive([]byte{1, 2, 3}, -93)
		p.want("1A00", "3C", "-93 dBm")
		p.arrive([]byte{4, 5}, -123)
		p.want("190000", "E828", "-123 dBm, 6 dB under the noise")
		p.want("1000000000", "03005002", "packets lie one after another")
		p.want("8D03 000000", "0405", "the pointer must be set")
		if !p.Interrupt.WaitForEdge(time.Second) || p.Interrupt.WaitForEdge(time.Second) {
			p.Error("two packets under one flag must give one edge")
		}
		p.want("9240 1200", "10", "a one clears its flag alone")
		p.do("92FF 9140")
		p.arrive([]byte{6}, -93)
		p.want("1200", "10", "a masked flag is not set")
		p.do("92FF 8181 B366 BB19 8185")
		p.arrive([]byte{7}, -93)
		p.want("1200", "00", "inverted IQ hears nothing")
		p.Interrupt.WaitForEdge(0)
		p.wantMisuse("positive timeout")
	})
}

func TestSX127xLoRaTransmission(t *testing.T) {
	withProbe(t, lora868, true, func(p *probe) {
		p.do("8181 9D84 9E80 A0000C A220 897E 8183") // SF8, 250 kHz, 4/6, no CRC, RFO
		time.Sleep(time.Second)
		p.want("0100", "81", "it falls back to standby")
		p.want("1200", "08", "TxDone comes though nothing is radiated")
		if power := p.port.Sent().Last.Power; power > -30 {
			p.Errorf("the unconnected RFO pin radiates %v", power)
		}
		p.do("9D95 898F CD87 8B31 8183") // 500 kHz, implicit header, +20 dBm
		if last := p.port.Sent().Last; last.Airtime != 36_992*time.Microsecond || last.Power != 20 {
			p.Errorf("%v at %v", last.Airtime, last.Power)
		}
	})
}

func TestSX127xFSK(t *testing.T) {
	withProbe(t, fsk868, true, func(p *probe) {
		p.arrive([]byte{1, 2}, -70)
		p.arrive([]byte{3, 4}, -70)
		p.want("1100", "EC", "RSSI is live, so it is the floor by now")
		p.want("BF06 3F00", "06", "flags are not cleared by writing")
		p.want("00000000", "020102", "it is deaf while it holds a packet")
		p.want("3F00", "40", "an empty FIFO clears them")
		p.do("8101 B51F 8001AA 8103")
		time.Sleep(time.Second)
		p.want("3F00", "00", "a short packet waits for the threshold")
		p.do("8101 B58F 8001AA 8103")
		time.Sleep(time.Second)
		p.want("0100", "03", "it stays keyed")
		p.want("3F00", "48", "PacketSent")
		p.want("8101 3F00", "40", "leaving TX clears it")
		p.want("80"+strings.Repeat("00", 65)+" 3F00", "B0", "the FIFO holds 64 bytes")
	})
}

func TestNRF24Reception(t *testing.T) {
	withProbe(t, nrf76, true, func(p *probe) {
		packet := func(b byte) []byte { return bytes.Repeat([]byte{b}, 32) }
		p.arrive(packet(9)[:31], -70)
		p.want("1700", "11", "another length does not arrive")
		for b := range byte(4) {
			p.arrive(packet(b), -50)
		}
		p.want("0900", "01", "a packet latches the detector")
		p.want("2740 1700", "12", "clearing the flag empties nothing")
		p.want("6100 6100 6100", "02", "oldest first")
		p.want("1700", "11", "the fourth was discarded")
		p.want("2501 0500", "4C", "no register is written while CE is high")
		p.wantMisuse("CE is high")
		p.port.Jam(-60)
		_ = p.Enable.Out(gpio.Low)
		_ = p.Enable.Out(gpio.High)
		p.want("0900", "00", "the detector needs 170 µs")
		time.Sleep(170 * time.Microsecond)
		p.want("0900", "01", "above -64 dBm")
		p.port.Jam(-68)
		p.want("0900", "00", "in the blind zone")
	})
}

func TestNRF24Transmission(t *testing.T) {
	withProbe(t, nrf76, false, func(p *probe) {
		payload := "A0" + strings.Repeat("00", 32) + " "
		p.want("0700", "0E", "status after reset")
		p.do("2626 200E " + payload)
		_ = p.Enable.Out(gpio.High)
		p.wantMisuse("crystal")
		time.Sleep(5 * time.Millisecond)
		p.do("FF")
		time.Sleep(5 * time.Millisecond)
		if got := p.port.Sent().Airtime; got != 1316*time.Microsecond {
			p.Errorf("a full packet with control bits took %v", got)
		}
		p.want("0700", "1E", "auto-acknowledge is on at reset, and nobody answers")
		p.want("1700", "01", "the payload stays")
		_ = p.Enable.Out(gpio.Low)
		p.do("2100 2400 2770 " + payload + payload)
		_ = p.Enable.Out(gpio.High)
		time.Sleep(2 * time.Millisecond)
		p.do(payload)
		time.Sleep(10 * time.Millisecond)
		p.wantMisuse("4 ms")
	})
}
