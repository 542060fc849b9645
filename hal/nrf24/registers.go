package nrf24

// Commands. A register is read by its bare address.
const (
	cmdWriteRegister = 0x20
	cmdReadPayload   = 0x61
	cmdWritePayload  = 0xA0
	cmdFlushTX       = 0xE1
	cmdFlushRX       = 0xE2
)

// Registers.
const (
	regConfig       = 0x00
	regAutoAck      = 0x01
	regPipes        = 0x02
	regAddressWidth = 0x03
	regRetries      = 0x04
	regChannel      = 0x05
	regRFSetup      = 0x06
	regStatus       = 0x07
	regPowerSeen    = 0x09
	regRXAddress    = 0x0A
	regTXAddress    = 0x10
	regPayloadWidth = 0x11
	regFIFOStatus   = 0x17
	regDynamicPipes = 0x1C
	regFeature      = 0x1D
)

// Values of regConfig, all with a 16-bit CRC.
const (
	configOff = 0x0C
	configTX  = 0x0E
	configRX  = 0x0F
)

// Bits of the other registers.
const (
	statusReceived = 0x40
	statusSent     = 0x20
	statusAllFlags = 0x70

	rfSetup250kbps = 0x20
	rfSetupUnused  = 0x01 // may read as 1

	fifoRXEmpty = 0x01
)

const fifoDepth = 3
