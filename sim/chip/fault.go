package chip

// Fault is a way in which a radio on SPI goes wrong in the field.
type Fault string

// The faults that a model can have. Each lasts until the next is injected.
const (
	Healthy          Fault = ""
	LostEdges        Fault = "lost interrupt edges"
	EndlessTransmit  Fault = "endless transmission" // the chip never reports the end
	SilentReset      Fault = "silent reset"         // happens once, when injected
	ReadsZeros       Fault = "reads all zeros"      // writes still arrive
	ReadsOnes        Fault = "reads all ones"
	ImpossibleLength Fault = "impossible length"  // of every packet received
	NoCRC            Fault = "packet without CRC" // LoRa: every packet is corrupt, and its header says not to check
	Unplugged        Fault = "unplugged"          // no supply; the chip starts afresh afterwards
)

// Inject starts a fault and ends the one before. It is safe while a driver is at work.
func (d *device) Inject(fault Fault) {
	now := d.enter()
	defer d.leave()
	if fault == SilentReset || fault == Unplugged || d.fault == Unplugged {
		d.silicon.powerOn(now)
	}
	d.fault = fault
}
