// Command benchmark times rows of float32 to and from bfloat16 hex, beside the same elements
// as one large array, and single calls beside bare stubs.
//
//	benchmark ADDRESS
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"tensorwire"
)

const (
	elements = 16 << 20
	rounds   = 7
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: benchmark ADDRESS")
	}
	client := must(tensorwire.NewClient(os.Args[1], tensorwire.WithPlaintext()))
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	for _, cells := range []int{384, 768} {
		measure(ctx, client, cells)
	}
	besideStubs(ctx, client, os.Args[1])
}

func floats(count int) []float32 {
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(math.Sin(float64(i)))
	}
	return data
}

func measure(ctx context.Context, client *tensorwire.Client, cells int) {
	data := floats(elements / cells * cells)
	matrix := tensorwire.Tensor[float32]{Data: data, Shape: []int{len(data) / cells, cells}}
	hex := func(size int) tensorwire.EncodeOptions {
		return tensorwire.EncodeOptions{Type: fmt.Sprintf("tensor<bfloat16>(x[%d])", size), Format: tensorwire.FormatHex}
	}

	var rows []tensorwire.Encoded
	var large tensorwire.Encoded
	compare("rows encode", cells,
		func() { rows = must(tensorwire.EncodeRows(ctx, client, tensorwire.Unstack(matrix), hex(cells))) },
		func() { large = must(tensorwire.Encode(ctx, client, tensorwire.Vector(data), hex(len(data)))) })
	for i, row := range rows {
		if !bytes.Equal(row.Data, large.Data[4*cells*i:][:4*cells]) {
			log.Fatalf("row %d differs from its part of the large array", i)
		}
	}

	var stacked, whole []float32
	compare("rows decode", cells,
		func() {
			stacked = must(tensorwire.DecodeRows[float32](ctx, client, rows, tensorwire.DecodeOptions{})).Stacked.Data
		},
		func() { whole = must(tensorwire.Decode[float32](ctx, client, large, tensorwire.DecodeOptions{})).Data })
	if !slices.Equal(stacked, whole) {
		log.Fatal("the decoded rows differ from the large array")
	}
}

// compare prints the median seconds of both, from interleaved rounds after one to warm up.
func compare(name string, cells int, ours, theirs func()) {
	var seconds [2][]float64
	for range 1 + rounds {
		for n, work := range []func(){ours, theirs} {
			// Neither pays for the other's garbage.
			runtime.GC()
			start := time.Now()
			work()
			seconds[n] = append(seconds[n], time.Since(start).Seconds())
		}
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all[1:]))[rounds/2] }
	fmt.Printf("%s %d %.6f %.6f\n", name, cells, median(seconds[0]), median(seconds[1]))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
