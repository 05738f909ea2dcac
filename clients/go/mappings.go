package tensorwire

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"tensorwire/codecpb"
)

// Mapping describes one of the server's mappings.
type Mapping struct {
	// Digest changes with the mapping's file, its schemas and their profiles.
	Name, Digest            string
	DocumentType, Namespace string
	// Update tells whether it makes updates where a call does not say.
	Update         bool
	Fields, Inputs []Target
}

// Target is a field or a query's input, with the member that fills it.
type Target struct {
	Name, Type, Column string
}

// MappingOptions are those of a query, or of a body to decode.
type MappingOptions struct {
	// Digest, if set, makes the call fail with MAPPING_CHANGED unless the mapping has it.
	Digest string
}

// ListMappings returns the server's mappings, in the order of their names.
func (c *Client) ListMappings(ctx context.Context) ([]Mapping, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return nil, err
	}
	defer c.conn.release()
	response, err := unary(ctx, c, c.documents.ListMappings, &codecpb.ListMappingsRequest{})
	var mappings []Mapping
	for _, m := range response.GetMappings() {
		mappings = append(mappings, Mapping{m.Name, m.Digest, m.DocumentType, m.Namespace, m.Update, targetsOf(m.Fields), targetsOf(m.Inputs)})
	}
	return mappings, err
}

func targetsOf(messages []*codecpb.Mapping_Target) (targets []Target) {
	for _, m := range messages {
		targets = append(targets, Target{m.Name, m.Type, m.Column})
	}
	return targets
}

const (
	mappingChanged = "MAPPING_CHANGED"
	// Servers behind one address get a new mapping at about the same time, so a few are enough.
	mappingRestarts = 3
)

// withMapping runs a call whose messages all get one version of a mapping. If that changes and
// canRestart is set, the call starts again.
func (c *Client) withMapping(ctx context.Context, name, digest string, canRestart bool, call func(context.Context, *pin) error) error {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return err
	}
	defer c.conn.release()
	if !utf8.ValidString(name) || !utf8.ValidString(digest) {
		return invalid("the mapping's name or digest is not valid UTF-8")
	}
	for restarts := 0; ; restarts++ {
		err := call(ctx, &pin{mapping: name, known: digest})
		if !canRestart || digest != "" || restarts == mappingRestarts || ReasonOf(err) != mappingChanged {
			return asSaid(err)
		}
	}
}

// A pin holds a call to the digest of its first reply.
type pin struct {
	mapping string
	lock    sync.Mutex
	known   string
}

func (p *pin) digest() string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.known
}

// check is for each reply, since the first few messages leave before there is a digest to carry.
func (p *pin) check(digest string) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.known == "" {
		p.known = digest
	} else if p.known != digest {
		return &Error{Code: codes.FailedPrecondition, Reason: mappingChanged, Message: fmt.Sprintf("the mapping %q changed during the call", p.mapping)}
	}
	return nil
}

// noteNew adds to known the warnings that it lacks, and returns those.
func noteNew(known *[]string, warnings []string) []string {
	count := len(*known)
	for _, warning := range warnings {
		if !slices.Contains(*known, warning) {
			*known = append(*known, warning)
		}
	}
	return append([]string(nil), (*known)[count:]...)
}
