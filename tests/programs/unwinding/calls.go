// SPDX-License-Identifier: GPL-2.0

// Spends so many milliseconds in known calls, in a goroutine that the runtime keeps interrupting.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sum uint64

// It has no frame, so following frame pointers would pass over its caller.
//
//go:noinline
func spin() {
	for i := uint64(0); i < 100000; i++ {
		sum += i * i
	}
}

//go:noinline
func inner(room []byte) {
	spin()
	room[sum%8]++
}

//go:noinline
func roomy() {
	var room [2000]byte
	inner(room[:])
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func outer(length time.Duration) {
	for cpuTime() < length {
		roomy()
	}
}

func main() {
	milliseconds, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}

	go func() {
		for range time.Tick(20 * time.Millisecond) {
			runtime.GC()
		}
	}()
	outer(time.Duration(milliseconds) * time.Millisecond)
}
