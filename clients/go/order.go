package tensorwire

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// sortedPlaces gives the places of names in their sorted order, in the memory of places. It sorts
// numbers that hold each name's first bytes and its place, which is several times as fast.
func sortedPlaces(places []uint64, names []string) []uint64 {
	places = places[:0]
	mask := uint64(1)<<bits.Len(uint(len(names))) - 1
	for n, name := range names {
		var first [8]byte
		copy(first[:], name)
		places = append(places, binary.BigEndian.Uint64(first[:])&^mask|uint64(n))
	}
	slices.Sort(places)
	for rest := places; len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied]&^mask == rest[0]&^mask {
			tied++
		}
		if run := cutOff(&rest, tied); tied > 1 {
			slices.SortFunc(run, func(a, b uint64) int { return strings.Compare(names[a&mask], names[b&mask]) })
		}
	}
	for n := range places {
		places[n] &= mask
	}
	return places
}
