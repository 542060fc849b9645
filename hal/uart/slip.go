package uart

const (
	slipEnd    = 0xC0
	slipEsc    = 0xDB
	slipEscEnd = 0xDC
	slipEscEsc = 0xDD
)

// MaxFrame is the longest frame that a [Decoder] lets through.
const MaxFrame = 512

// AppendFrame appends a frame between delimiters of its own, so that noise before it does no harm.
func AppendFrame(wire, frame []byte) []byte {
	wire = append(wire, slipEnd)
	for _, b := range frame {
		switch b {
		case slipEnd:
			wire = append(wire, slipEsc, slipEscEnd)
		case slipEsc:
			wire = append(wire, slipEsc, slipEscEsc)
		default:
			wire = append(wire, b)
		}
	}
	return append(wire, slipEnd)
}

// Decoder finds frames in a stream. Its zero value skips to the first delimiter.
type Decoder struct {
	frame   [MaxFrame]byte
	size    int
	inFrame bool
	escaped bool
}

// Add takes the next byte and returns the frame that it completes, if any, valid until the next
// call. Empty, overlong and wrongly escaped frames are dropped.
func (d *Decoder) Add(b byte) []byte {
	switch {
	case b == slipEnd:
		size, sound := d.size, d.inFrame && !d.escaped && d.size > 0
		d.size, d.inFrame, d.escaped = 0, true, false
		if sound {
			return d.frame[:size]
		}
	case !d.escaped && b == slipEsc:
		d.escaped = true
	case !d.escaped:
		d.store(b)
	case b == slipEscEnd:
		d.store(slipEnd)
	case b == slipEscEsc:
		d.store(slipEsc)
	default:
		d.Abandon()
	}
	return nil
}

// Abandon drops the frame under way.
func (d *Decoder) Abandon() { d.inFrame = false }

func (d *Decoder) store(b byte) {
	if d.escaped = false; d.size == MaxFrame {
		d.Abandon()
		return
	}
	d.frame[d.size] = b
	d.size++
}
