// Command documents times documents, hits and queries beside what a backend would write by hand.
//
//	documents ADDRESS PID
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"tensorwire"
	"tensorwire/codecpb"
)

const (
	mapping         = "passages"
	dimensions      = 768
	tokenDimensions = 128
)

type passage struct {
	ID string `json:"id"`
	common
	Vector       []float32          `json:"vector"`
	TokenVectors [][]float32        `json:"token_vectors,omitempty"`
	Terms        map[string]float32 `json:"terms,omitempty"`
}

var (
	ctx    context.Context
	client *tensorwire.Client
	random = rand.New(rand.NewPCG(1, 2))
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: documents ADDRESS PID")
	}
	client = must(tensorwire.NewClient(os.Args[1], tensorwire.WithPlaintext()))
	defer client.Close()
	var cancel func()
	ctx, cancel = context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()

	vectors := passages(10_000, func(p *passage) { p.Vector = floats(dimensions) })
	found := documents(vectors, byHand(inHex), byHand(inNumbers))
	report("caller", found[0].caller, found[1].caller)
	report("both", found[0].caller+found[0].server, found[1].caller)
	report("numbers", found[0].caller, found[2].caller)

	found = documents(passages(2000, func(p *passage) {
		p.TokenVectors = slices.Collect(slices.Chunk(floats((32+random.IntN(97))*tokenDimensions), tokenDimensions))
	}), byHand(withTokens))
	report("colbert", found[0].caller, found[1].caller)

	found = documents(passages(4000, func(p *passage) {
		for p.Terms = map[string]float32{}; len(p.Terms) < 120; {
			p.Terms[word()] = 3 * random.Float32()
		}
	}), byHand(withTerms))
	report("sparse", found[0].caller, found[1].caller)

	hits(vectors[:100])
	query(vectors[0].Vector)
}

func floats(count int) []float32 {
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(random.NormFloat64() / 28)
	}
	return data
}

func word() string {
	letters := make([]byte, 3+random.IntN(6))
	for i := range letters {
		letters[i] = 'a' + byte(random.IntN(26))
	}
	return string(letters)
}

func words(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(word() + " ")
	}
	return text.String()[:size]
}

func passages(count int, fill func(*passage)) []passage {
	all := make([]passage, count)
	for i := range all {
		all[i] = passage{ID: fmt.Sprint("p-", i), common: common{words(40), words(500), 1990 + i%35}}
		fill(&all[i])
	}
	return all
}

// documents gives our cost and then each peer's, for lines that go to a writer.
func documents(all []passage, peers ...func(io.Writer, []passage)) []cost {
	ours := func(w io.Writer, passages []passage) {
		must(tensorwire.WriteDocuments(ctx, client, w, slices.Values(passages), mapping, tensorwire.DocumentOptions{}))
	}
	var works []func()
	var first []byte
	for n, write := range append([]func(io.Writer, []passage){ours}, peers...) {
		var lines bytes.Buffer
		if write(&lines, all[:50]); n == 0 {
			first = lines.Bytes()
		}
		same(meaning(first), meaning(lines.Bytes()))
		works = append(works, func() { write(io.Discard, all) })
	}
	return costs(len(all), works...)
}

// meaning is the same for any spelling of the same documents.
func meaning(lines []byte) string {
	decoded := must(client.DecodeDocuments(ctx, lines, mapping, tensorwire.MappingOptions{}))
	return fmt.Sprintf("%q %s %v %v %v %v", decoded.IDs, decoded.Fields,
		cells[float32](decoded, "embedding"), cells[int8](decoded, "bits"), cells[int8](decoded, "tokens"), cells[float32](decoded, "terms"))
}

func cells[T float32 | int8](decoded tensorwire.DecodedDocuments, name string) any {
	rows := must(tensorwire.RowsOf[T](decoded.Tensors[name]))
	blocks := map[string][]T{}
	for row, tensor := range rows.Tensors {
		for n, block := range tensor.Vectors() {
			blocks[fmt.Sprint(row, " ", tensor.Labels[n])] = block
		}
	}
	return []any{rows.Stacked.Data, blocks}
}

type tensor[T any] struct {
	Type   string `json:"type"`
	Values []T    `json:"values"`
}

type hit[T any] struct {
	ID        string  `json:"id"`
	Relevance float64 `json:"relevance"`
	Fields    struct {
		common
		Embedding tensor[T] `json:"embedding"`
	} `json:"fields"`
}

type result[T any] struct {
	Root struct {
		Children []hit[T] `json:"children"`
	} `json:"root"`
}

// hits times both sides up to the ids, the other fields in structs, and the vectors.
func hits(found []passage) {
	const results = 10
	// Vespa prints each bfloat16 cell as a double.
	var sent result[float64]
	for i, p := range found {
		h := hit[float64]{ID: "id:docs:passage::" + p.ID, Relevance: 1 / float64(i+1)}
		h.Fields.common, h.Fields.Embedding.Type = p.common, "tensor<bfloat16>(x[768])"
		for _, value := range p.Vector {
			h.Fields.Embedding.Values = append(h.Fields.Embedding.Values, asBFloat16(value))
		}
		sent.Root.Children = append(sent.Root.Children, h)
	}
	body := must(json.Marshal(sent))

	var ours, theirs []hit[float32]
	times := costs(results, func() {
		for range results {
			decoded := must(client.DecodeDocuments(ctx, body, mapping, tensorwire.MappingOptions{}))
			rows := must(tensorwire.RowsOf[float32](decoded.Tensors["embedding"]))
			ours = make([]hit[float32], len(decoded.IDs))
			for i, vector := range rows.Stacked.Vectors() {
				ours[i].ID, ours[i].Relevance, ours[i].Fields.Embedding = decoded.IDs[i], decoded.Relevance[i], tensor[float32]{rows.Type, vector}
				check(json.Unmarshal(decoded.Fields[i], &ours[i].Fields.common))
			}
		}
	}, func() {
		for range results {
			var parsed result[float32]
			check(json.Unmarshal(body, &parsed))
			theirs = parsed.Root.Children
		}
	})
	same(fmt.Sprint(ours), fmt.Sprint(theirs))
	report("hits", times[0].wall, times[1].wall)
}

// query takes the median of single calls, which take turns.
func query(vector []float32) {
	conn := must(grpc.NewClient(os.Args[1], grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	stub := codecpb.NewCodecServiceClient(conn)
	request := &codecpb.EncodeRequest{
		Type: "tensor<float>(x[768])", Format: tensorwire.FormatHex,
		Tensor: &codecpb.Tensor{ElementType: tensorwire.ElementFloat32, Data: must(binary.Append(nil, binary.LittleEndian, vector))},
	}
	values := map[string]any{"vector": vector}
	var inputs map[string]any
	var text string
	var seconds [2][]float64
	for range 5000 {
		for n, work := range []func(){
			func() { inputs = must(client.EncodeQuery(ctx, values, mapping, tensorwire.MappingOptions{})) },
			func() { text = must(stub.Encode(ctx, request)).Text },
		} {
			start := time.Now()
			work()
			seconds[n] = append(seconds[n], time.Since(start).Seconds())
		}
	}
	bits := fmt.Sprintf("%X", pack(make([]byte, dimensions/8), vector))
	same(fmt.Sprint(inputs), fmt.Sprint(map[string]string{"input.query(q)": text, "input.query(q_bits)": bits}))
	report("query", median(seconds[0]), median(seconds[1]))
}

func asBFloat16(value float32) float64 {
	return float64(math.Float32frombits(math.Float32bits(value) &^ 0xFFFF))
}

func same(ours, theirs string) {
	if ours != theirs {
		log.Fatalf("the two sides differ:\n%.300s\n%.300s", ours, theirs)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
