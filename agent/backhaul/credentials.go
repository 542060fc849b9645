package backhaul

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/dipper-radio/dipper/agent/frame"
)

// User is the name that goes with [Password].
const User = "dipper"

// Password is what holders of a network key tell a broker unless they are given another.
// It reveals nothing of the key.
func Password(key frame.Key) string {
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte("dipper broker password 1"))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
