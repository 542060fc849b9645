package plan

import (
	"encoding/json"
	"os"
	"strings"
	"time"
)

const (
	partFile        = "plan"
	checkpointFile  = "plan-checkpoint"
	version         = 1
	checkpointEvery = 20 * time.Second
)

// Machine is a reading of the clock that outlasts the agent's process, though not a reboot.
type Machine struct {
	Boot   string        `json:"boot"` // empty where the system does not say
	Uptime time.Duration `json:"uptime_ns"`
}

// ThisMachine asks Linux.
func ThisMachine() Machine {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	text, _ := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(text), " ")
	uptime, err := time.ParseDuration(seconds + "s")
	if err != nil {
		return Machine{}
	}
	return Machine{strings.TrimSpace(string(boot)), uptime}
}

type savedPart struct {
	V    int   `json:"v"`
	Part *Part `json:"part"`
}

// savedCheckpoint is apart from the part because it is written often.
type savedCheckpoint struct {
	V       int           `json:"v"`
	Plan    string        `json:"plan"`
	Elapsed time.Duration `json:"elapsed_ns"`
	Timing  Timing        `json:"timing"`
	GPSTime time.Time     `json:"gps_start"`
	Machine Machine       `json:"machine"`
}

// keep saves the part. The state directory warns of a disk that fails, and the plan goes on.
func (f *Follower) keep() {
	text, _ := json.Marshal(savedPart{version, f.part})
	_ = f.state.Write(partFile, text)
	if f.part != nil {
		_ = f.state.Write(checkpointFile, f.position())
	}
}

func (f *Follower) checkpoint() { f.state.Save(checkpointFile, f.position()) }

func (f *Follower) position() []byte {
	f.saved = f.node.Now()
	text, _ := json.Marshal(savedCheckpoint{version, f.part.ID, f.saved - f.start, f.timing, f.gpsTime, f.machine()})
	return text
}

func (f *Follower) resume() {
	var saved savedPart
	var at savedCheckpoint
	if json.Unmarshal(f.state.Read(partFile), &saved) != nil || json.Unmarshal(f.state.Read(checkpointFile), &at) != nil ||
		saved.V != version || at.V != version || saved.Part == nil || saved.Part.ID != at.Plan || f.Check(saved.Part) != nil {
		return
	}
	now := f.machine()
	since := now.Uptime - at.Machine.Uptime
	if now.Boot == "" || now.Boot != at.Machine.Boot {
		since, at.Timing = now.Uptime, ByCheckpoint
	}
	f.part, f.gpsTime = saved.Part, at.GPSTime
	f.retime(f.node.Now()-at.Elapsed-since, at.Timing)
}
