package sx127x

// Registers of both modems.
const (
	regFIFO        = 0x00
	regOpMode      = 0x01
	regFrequency   = 0x06 // three bytes
	regPAConfig    = 0x09
	regPARamp      = 0x0A
	regOverCurrent = 0x0B
	regLNA         = 0x0C
	regDIOMapping  = 0x40
	regVersion     = 0x42
	regPADAC       = 0x4D

	writeBit = 0x80
)

// Fields of regOpMode.
const (
	modemLoRa = 0x80
	modemFSK  = 0x00

	modeMask    = 0x07
	modeSleep   = 0
	modeStandby = 1
	modeTX      = 3
	modeSynthRX = 4
	modeRX      = 5
)

// Registers of the LoRa page.
const (
	loraFIFOPointer    = 0x0D
	loraTXBase         = 0x0E
	loraRXBase         = 0x0F
	loraPacketStart    = 0x10
	loraIRQMask        = 0x11
	loraIRQFlags       = 0x12
	loraPacketLength   = 0x13
	loraModemStatus    = 0x18
	loraPacketSNR      = 0x19
	loraPacketRSSI     = 0x1A
	loraRSSI           = 0x1B
	loraHopChannel     = 0x1C
	loraConfig1        = 0x1D
	loraConfig2        = 0x1E
	loraPreamble       = 0x20 // two bytes
	loraPayloadLength  = 0x22
	loraMaxPayload     = 0x23
	loraHopPeriod      = 0x24
	loraConfig3        = 0x26
	loraIFFrequency    = 0x2F // two bytes
	loraDetectOptimize = 0x31
	loraInvertIQ       = 0x33
	loraHighBandwidth1 = 0x36
	loraDetectLevel    = 0x37
	loraSyncWord       = 0x39
	loraHighBandwidth2 = 0x3A
	loraInvertIQ2      = 0x3B

	loraRXDone   = 0x40 // in loraIRQFlags
	loraCRCError = 0x20
	loraTXDone   = 0x08

	loraLocked = 0x03 // in loraModemStatus: signal detected, or synchronised
	loraHasCRC = 0x40 // in loraHopChannel

	dio0RXDone = 0x00
	dio0TXDone = 0x40
)

// Registers of the FSK page.
const (
	fskBitrate        = 0x02 // two bytes
	fskDeviation      = 0x04 // two bytes
	fskRXConfig       = 0x0D
	fskRSSIConfig     = 0x0E
	fskRSSI           = 0x11
	fskRXBandwidth    = 0x12
	fskAFCBandwidth   = 0x13
	fskPreambleDetect = 0x1F
	fskPreamble       = 0x25 // two bytes
	fskSyncConfig     = 0x27
	fskSyncValue      = 0x28 // up to eight bytes
	fskPacketConfig1  = 0x30
	fskPacketConfig2  = 0x31
	fskMaxPayload     = 0x32
	fskFIFOThreshold  = 0x35
	fskImageCal       = 0x3B
	fskIRQFlags1      = 0x3E
	fskIRQFlags2      = 0x3F

	fskCalStart   = 0x40 // in fskImageCal
	fskCalRunning = 0x20

	fskSyncMatch = 0x01 // in fskIRQFlags1

	fskOverrun      = 0x10 // in fskIRQFlags2; writing it empties the FIFO
	fskPacketSent   = 0x08
	fskPayloadReady = 0x04
	fskCRCOK        = 0x02
)

// snapshot holds registers by their address, as one burst read them.
type snapshot [fskIRQFlags2 + 1]byte
