package chip

import (
	"errors"
	"time"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"
)

// spiPort is one opening of the SPI device. It is as unforgiving as periph's own.
type spiPort struct {
	*device
	connected, closed bool
}

func (p *spiPort) String() string                    { return "the emulated " + p.name + "'s bus" }
func (p *spiPort) Duplex() conn.Duplex               { return conn.Full }
func (p *spiPort) LimitSpeed(physic.Frequency) error { return nil }
func (p *spiPort) TxPackets([]spi.Packet) error      { return errors.ErrUnsupported }

func (p *spiPort) Connect(f physic.Frequency, mode spi.Mode, bits int) (spi.Conn, error) {
	switch {
	case p.connected:
		return nil, errors.New("an SPI port connects only once")
	case f < physic.KiloHertz || f > 10*physic.MegaHertz || mode != spi.Mode0 || bits != 8:
		return nil, errors.New("the chip needs SPI mode 0 with 8 bits, at up to 10 MHz")
	}
	p.connected = true
	return p, nil
}

func (p *spiPort) Close() error {
	p.enter()
	defer p.leave()
	if p.closed {
		p.misuse("the SPI port is closed twice")
	}
	p.closed = true
	return nil
}

func (p *spiPort) Tx(w, r []byte) error {
	if r == nil {
		r = make([]byte, len(w))
	}
	if len(w) == 0 || len(r) != len(w) {
		return errors.New("an SPI transfer reads as many bytes as it writes, and at least one")
	}
	now := p.enter()
	defer p.leave()
	if p.closed {
		p.misuse("the SPI port is used after Close")
	}
	p.transfers++
	clear(r)
	if p.fault != Unplugged {
		p.silicon.transfer(now, w, r)
	}
	if p.fault == ReadsZeros || p.fault == ReadsOnes {
		for i := range r {
			r[i] = flag(p.fault == ReadsOnes, 0xFF)
		}
	}
	return nil
}

// controlPin is the host's output to the chip's reset or enable.
type controlPin struct {
	gpio.PinOut
	device *device
}

func (p controlPin) Out(level gpio.Level) error {
	now := p.device.enter()
	defer p.device.leave()
	p.device.silicon.control(now, level)
	return nil
}

// interruptPin behaves like a line of the GPIO character device.
type interruptPin struct {
	gpio.PinIn
	device *device
	edge   gpio.Edge
}

func (p *interruptPin) In(_ gpio.Pull, edge gpio.Edge) error {
	p.edge = edge
	return nil
}

func (p *interruptPin) Read() gpio.Level {
	p.device.enter()
	defer p.device.leave()
	return p.device.active == (p.device.signal == gpio.RisingEdge)
}

func (p *interruptPin) WaitForEdge(timeout time.Duration) bool {
	d := p.device
	d.enter()
	valid := timeout > 0 && (p.edge == d.signal || p.edge == gpio.BothEdges)
	if !valid {
		d.misuse("a wait for an edge needs a positive timeout and a pin set up for %v", d.signal)
	}
	d.leave()
	if !valid {
		return false
	}
	expiry := time.NewTimer(timeout)
	defer expiry.Stop()
	for {
		select {
		case <-d.edges:
			return true
		case <-expiry.C:
			return false
		case a := <-d.port.Arrivals():
			d.mu.Lock()
			d.silicon.arrive(time.Now(), a)
			d.leave()
		}
	}
}
