package hal

import "time"

// Airtime is how long a frame of n bytes radiates, over all its packets.
func (p *Profile) Airtime(n int) time.Duration {
	if p.RNode {
		n++
	}
	size := p.PacketSize()
	if size == 0 {
		return p.PacketTime(n)
	}
	full := p.Packets(n) - 1
	rest := n - full*(size-FragmentHeader)
	return time.Duration(full)*p.PacketTime(size) + p.PacketTime(FragmentHeader+rest)
}

// SendTime runs from the first bit of a frame of n bytes to its last, gaps included.
func (p *Profile) SendTime(n int) time.Duration {
	return p.Airtime(n) + time.Duration(p.Packets(n)-1)*FragmentGap
}

// Packets is how many packets a frame of n bytes takes.
func (p *Profile) Packets(n int) int {
	if size := p.PacketSize(); size > 0 {
		return ceilDiv(n, size-FragmentHeader)
	}
	return 1
}

// PacketTime is the time on air of one packet whose payload, as the chip sees it, is n bytes.
func (p *Profile) PacketTime(n int) time.Duration {
	const crc, lengthByte, shortPreamble, address = 2, 1, 1, 5
	switch p.Modem {
	case LoRa:
		return p.loraTime(n)
	case FSK:
		return p.byteTime(FSKPreambleBytes + FSKSyncBytes + lengthByte + n + crc)
	case ShockBurst:
		return p.byteTime(shortPreamble + address + ShockBurstPacket + crc)
	default:
		if p.FrameTime > 0 {
			return p.FrameTime
		}
		return p.byteTime(n)
	}
}

// SymbolTime is the length of one LoRa chirp.
func (p *Profile) SymbolTime() time.Duration {
	return time.Second << p.SF / time.Duration(p.Bandwidth)
}

// AccessDelay is the longest that the radio itself holds a frame back on an idle channel, while it
// sends little. Only an RNode does: for two slots and up to fourteen more.
func (p *Profile) AccessDelay() time.Duration {
	if !p.RNode {
		return 0
	}
	return 16 * p.RNodeSlot()
}

// LoadedAccessDelay is [Profile.AccessDelay] for a radio that sends all it can. An RNode waits 15
// slots more once it is on the air for 7% of the time, and another 15 from 46%, which only frames
// about as long as that wait can reach.
func (p *Profile) LoadedAccessDelay() time.Duration {
	if !p.RNode {
		return 0
	}
	band := 15 * p.RNodeSlot()
	if p.Airtime(MaxFrame) > band {
		band *= 2
	}
	return p.AccessDelay() + band
}

// RNodeSlot is the slot of the RNode firmware's own CSMA.
func (p *Profile) RNodeSlot() time.Duration {
	return min(max(12*p.SymbolTime(), p.rnodeBeat()), 100*time.Millisecond)
}

// rnodeBeat is the RNode firmware's shortest preamble and slot, which shrink above 30 kb/s.
func (p *Profile) rnodeBeat() time.Duration {
	if rate := Bitrate(p.SF) * 4 * Bitrate(p.Bandwidth) / Bitrate(p.CodingRate<<p.SF); rate > 30*Kbps {
		return 6 * time.Millisecond
	}
	return 24 * time.Millisecond
}

func (p *Profile) byteTime(n int) time.Duration {
	return 8 * time.Duration(n) * time.Second / time.Duration(p.Bitrate)
}

// loraTime is the datasheet's formula for an explicit header and a CRC.
func (p *Profile) loraTime(n int) time.Duration {
	bitsPerBlock := 4 * p.SF
	if p.LowRate {
		bitsPerBlock -= 8
	}
	symbols := 8 + ceilDiv(max(0, 8*n-4*p.SF+28+16), bitsPerBlock)*p.CodingRate
	quarters := 4*(p.Preamble+symbols) + 17 // the chip adds 4.25 symbols to the preamble
	return time.Duration(quarters) * p.SymbolTime() / 4
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
