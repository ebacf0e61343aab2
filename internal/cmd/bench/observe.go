//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// observe runs the CLI. Its only children are the provider's processes.
func observe(cmd *exec.Cmd) (sample, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, busyBefore := time.Now(), machineSeconds()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	pid, exited := cmd.Process.Pid, make(chan error)
	// WNOWAIT leaves the process in /proc, where its children's time is apart from its own.
	go func() { exited <- unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil) }()
	s := sample{}
	for ticks := time.Tick(25 * time.Millisecond); ; {
		select {
		case <-ticks:
			s[peakMB] = max(s[peakMB], childrenPeakMB(pid))
		case err := <-exited:
			s[wallSeconds] = time.Since(started).Seconds()
			s[cliSeconds], s[providerSeconds] = cpuSeconds(pid)
			s[otherSeconds] = machineSeconds() - busyBefore - s[cliSeconds] - s[providerSeconds]
			if err := errors.Join(err, cmd.Wait()); err != nil {
				return s, fmt.Errorf("%s: %w\n%s", cmd, err, &output)
			}
			return s, nil
		}
	}
}

// words reads a file of /proc, which is empty once its process has gone.
func words(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Fields(string(content))
}

func number(word string) float64 {
	value, _ := strconv.ParseFloat(word, 64)
	return value
}

const ticksPerSecond = 100

// machineSeconds is the CPU time of every process so far: user, nice and system.
func machineSeconds() float64 {
	stat := words("/proc/stat")
	return (number(stat[1]) + number(stat[2]) + number(stat[3])) / ticksPerSecond
}

func cpuSeconds(pid int) (own, children float64) {
	stat := words(fmt.Sprintf("/proc/%d/stat", pid))
	return (number(stat[13]) + number(stat[14])) / ticksPerSecond, (number(stat[15]) + number(stat[16])) / ticksPerSecond
}

func childrenPeakMB(pid int) (peak float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		for _, child := range words(thread) {
			status := words("/proc/" + child + "/status")
			for i, word := range status {
				// Until it has called exec, a child has the CLI's name and memory.
				if word == "VmHWM:" && status[1] != "terraform" {
					peak = max(peak, number(status[i+1])*1024/1e6)
				}
			}
		}
	}
	return peak
}
