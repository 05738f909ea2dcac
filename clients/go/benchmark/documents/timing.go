package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const rounds = 7

// cost is in seconds, for one document, result or query.
type cost struct{ wall, caller, server float64 }

// costs gives the medians of interleaved rounds, after one to warm up. Each work does count things.
func costs(count int, works ...func()) []cost {
	samples := make([][3][]float64, len(works))
	for round := range 1 + rounds {
		for n, work := range works {
			// None pays for another's garbage.
			runtime.GC()
			server, caller, start := serverSeconds(), callerSeconds(), time.Now()
			work()
			for clock, seconds := range []float64{time.Since(start).Seconds(), callerSeconds() - caller, serverSeconds() - server} {
				if round > 0 {
					samples[n][clock] = append(samples[n][clock], seconds/float64(count))
				}
			}
		}
	}
	var medians []cost
	for _, clocks := range samples {
		medians = append(medians, cost{median(clocks[0]), median(clocks[1]), median(clocks[2])})
	}
	return medians
}

func median(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }

// callerSeconds counts all threads, and so the garbage collector.
func callerSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// serverSeconds reads schedstat, since stat counts only hundredths of a second.
func serverSeconds() (seconds float64) {
	threads := must(filepath.Glob("/proc/" + os.Args[2] + "/task/*/schedstat"))
	if len(threads) == 0 {
		check(fmt.Errorf("no process has the id %s", os.Args[2]))
	}
	for _, thread := range threads {
		// A thread may have ended since.
		if text, err := os.ReadFile(thread); err == nil {
			var nanos float64
			must(fmt.Sscan(string(text), &nanos))
			seconds += nanos / 1e9
		}
	}
	return seconds
}

func report(kind string, ours, theirs float64) {
	fmt.Printf("%s %.9f %.9f\n", kind, ours, theirs)
}
