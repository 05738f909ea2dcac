package tensorwire

import "strings"

// remedyWords has the server's remedies in this package's option names.
var remedyWords = map[string]string{
	"REINTERPRET":  "if the numbers already are the cells' bits, set Conversion.Reinterpret",
	"SATURATE":     "to clamp, set Conversion.Saturate",
	"ROUND":        "to round, set Conversion.Rounding to RoundNearestEven or RoundTowardZero",
	"QUANTIZE":     "to quantize, set Conversion.Scale (127 for unit vectors) and Conversion.Rounding to RoundNearestEven",
	"WIDEN":        "choose a wider type",
	"USE_JSON_HEX": "set Format to FormatJSONHex",
	"USE_JSON":     "set Format to FormatJSON",
	"GIVE_TYPE":    "set Type to the tensor's type, with all its sizes",
}

// advise records the remedies, and words the message anew if it has words for them all.
func (e *Error) advise(problem string, remedies []string) {
	if len(remedies) == 0 {
		return
	}
	e.Problem, e.Remedies = problem, remedies
	words := make([]string, len(remedies))
	for i, remedy := range remedies {
		if words[i] = remedyWords[remedy]; words[i] == "" {
			return
		}
	}
	e.said, e.Message = e.Message, problem+"; "+strings.Join(words, "; or ")
}

// asSaid puts the server's message back. Under a mapping its keys are the way out, and not options.
func asSaid(err error) error {
	if e := ownError(err); e != nil && e.said != "" {
		e.Message = e.said
	}
	return err
}
