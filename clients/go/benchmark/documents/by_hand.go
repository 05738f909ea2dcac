package main

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"
	"strconv"
)

type put[Fields any] struct {
	Put    string `json:"put"`
	Fields Fields `json:"fields"`
}

type common struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Year  int    `json:"year"`
}

type dense[Floats, Bytes any] struct {
	common
	Embedding Floats `json:"embedding"`
	Bits      Bytes  `json:"bits"`
}

type colbert struct {
	common
	Tokens struct {
		Blocks map[string]string `json:"blocks"`
	} `json:"tokens"`
}

type sparse struct {
	common
	Terms struct {
		Cells map[string]float32 `json:"cells"`
	} `json:"terms"`
}

// byHand writes a put for each passage.
func byHand[Fields any](fields func(*passage) Fields) func(io.Writer, []passage) {
	return func(w io.Writer, passages []passage) {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		var line put[Fields]
		for i := range passages {
			line = put[Fields]{"id:docs:passage::" + passages[i].ID, fields(&passages[i])}
			check(encoder.Encode(&line))
		}
	}
}

func inHex(p *passage) dense[string, string] {
	var cells [2 * dimensions]byte
	for i, value := range p.Vector {
		binary.BigEndian.PutUint16(cells[2*i:], uint16(math.Float32bits(value)>>16))
	}
	var bits [dimensions / 8]byte
	return dense[string, string]{p.common, hex.EncodeToString(cells[:]), hex.EncodeToString(pack(bits[:], p.Vector))}
}

func inNumbers(p *passage) dense[[]float32, []int8] {
	return dense[[]float32, []int8]{p.common, p.Vector, pack(make([]int8, dimensions/8), p.Vector)}
}

func withTokens(p *passage) (fields colbert) {
	fields.common, fields.Tokens.Blocks = p.common, make(map[string]string, len(p.TokenVectors))
	var bits [tokenDimensions / 8]byte
	for i, vector := range p.TokenVectors {
		fields.Tokens.Blocks[strconv.Itoa(i)] = hex.EncodeToString(pack(bits[:], vector))
	}
	return fields
}

func withTerms(p *passage) (fields sparse) {
	fields.common, fields.Terms.Cells = p.common, p.Terms
	return fields
}

// pack compiles to no branch, which random signs would mispredict.
func pack[Byte byte | int8](bits []Byte, vector []float32) []Byte {
	for i := range bits {
		var packed uint8
		for _, value := range vector[8*i : 8*i+8] {
			var bit uint8
			if value > 0 {
				bit = 1
			}
			packed = packed<<1 | bit
		}
		bits[i] = Byte(packed)
	}
	return bits
}
