package virtual

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// maxStrangers bounds the connections that have yet to prove the key.
const maxStrangers = 256

// Channel is the simulated air behind [Serve]. It is called from one goroutine per connection.
type Channel interface {
	// Admit gives a holder of the key its antenna, or the reason why it may not have one.
	Admit(*Guest) (Antenna, error)

	// TurnedAway reports a connection that did not get as far as Admit.
	TurnedAway(from net.Addr, why error)
}

// Antenna does on the channel what a guest asks. Lag is the round trip that the news took.
type Antenna interface {
	Listen(Tuning)
	Send(p Packet, lag time.Duration)

	// Got says that an arrival reached the guest.
	Got(lag time.Duration)

	// Left is the last call.
	Left(why error)
}

// Guest is a client as the channel sees it. Its methods never block.
type Guest struct {
	Hello
	From net.Addr
	link *link
}

// Forecast gives the guest the noise and jamming to come on a frequency, in order of time. Known
// ahead, they cost few messages, stay true through a stall of the channel or the connection, and
// are there the moment that the guest tunes in.
func (g *Guest) Forecast(frequency hal.Hertz, steps []Step) {
	g.link.post(kindForecast, encodeForecast(frequency, steps))
}

// Tell gives the guest what its antenna reads on a frequency from now on, on top of any forecast.
// It forgets that when it tunes away, so it must be told again after each [Antenna.Listen].
func (g *Guest) Tell(frequency hal.Hertz, r hal.Reading) {
	g.link.post(kindReading, encodeReading(frequency, r))
}

// Deliver gives the guest a packet that has just ended.
func (g *Guest) Deliver(a Arrival) { g.link.post(kindArrival, encodeArrival(a)) }

// Place gives a teed guest its surroundings.
func (g *Guest) Place(site Site) {
	body, err := jsonBody(site)
	if err != nil {
		g.Drop(err)
		return
	}
	g.link.post(kindSite, body)
}

// Drop ends the connection.
func (g *Guest) Drop(why error) { g.link.cancel(why) }

// Serve lets holders of the key join a channel whose silent level is floor. When the context
// ends it closes the listener and every connection, and returns.
func Serve(ctx context.Context, listener net.Listener, key [32]byte, floor hal.DBm, channel Channel) error {
	var guests sync.WaitGroup
	defer guests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config, err := trust(key)
	if err != nil {
		return err
	}
	s := server{channel: channel, floor: floor, born: time.Now(), strangers: make(chan struct{}, maxStrangers)}
	for {
		s.strangers <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				err = nil
			}
			return err
		}
		guests.Go(func() { s.host(newLink(ctx, tls.Server(conn, config), s.now)) })
	}
}

type server struct {
	channel   Channel
	floor     hal.DBm
	born      time.Time
	strangers chan struct{}
}

func (s *server) now() time.Duration { return time.Since(s.born) }

func (s *server) host(l *link) {
	defer l.cancel(nil)
	guest := &Guest{From: l.conn.RemoteAddr(), link: l}
	_ = l.conn.SetDeadline(time.Now().Add(handshakeLimit))
	m, err := readMessage(l.in)
	<-s.strangers
	if err == nil && (m.kind != kindHello || json.Unmarshal(m.body, &guest.Hello) != nil) {
		err = errMalformed
	}
	if err != nil {
		s.channel.TurnedAway(guest.From, err)
		return
	}
	antenna, err := s.admit(guest)
	if err != nil {
		_ = answer(l, welcome{Refusal: err.Error()})
		return
	}
	if err = answer(l, welcome{Floor: s.floor}); err == nil {
		err = l.serve(func(m message) error { return relay(m, s.now()-m.stamp, antenna) })
	}
	antenna.Left(err)
}

func (s *server) admit(guest *Guest) (Antenna, error) {
	if guest.Version != Version {
		err := fmt.Errorf("the node speaks version %d and the channel %d, so they need the same release", guest.Version, Version)
		s.channel.TurnedAway(guest.From, err)
		return nil, err
	}
	return s.channel.Admit(guest)
}

func answer(l *link, w welcome) error {
	body, err := jsonBody(w)
	return errors.Join(err, l.write(kindWelcome, body))
}

func relay(m message, lag time.Duration, antenna Antenna) error {
	switch m.kind {
	case kindBeat:
		return nil
	case kindGot:
		antenna.Got(lag)
		return nil
	case kindListen:
		tuning, err := decodeTuning(m.body)
		if err == nil {
			antenna.Listen(tuning)
		}
		return err
	case kindSend:
		packet, err := decodePacket(m.body)
		if err == nil {
			antenna.Send(packet, lag)
		}
		return err
	default:
		return errMalformed
	}
}
