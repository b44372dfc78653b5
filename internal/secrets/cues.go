package secrets

import "strings"

var index = newCueIndex(shapes)

// shapeSet has a bit for each position in shapes.
type shapeSet uint64

func (s shapeSet) has(position int) bool { return s&(1<<position) != 0 }

type cue struct {
	text    string
	anyCase bool
	fits    func(text string, at int) bool
	shape   shapeSet
}

// cueIndex finds the cues of all shapes in one pass over a text.
type cueIndex struct {
	// groupOf maps three bytes to the group of cues that may start with them. Group 0 is empty.
	groupOf [1 << 15]uint16
	groups  [][]cue
}

// shift adds a byte to the key of the last three. It takes five bits, which are the same in both cases of a letter.
func shift(key uint, b byte) uint { return (key<<5 | uint(b&31)) & (1<<15 - 1) }

func newCueIndex(shapes []shape) *cueIndex {
	x := &cueIndex{groups: [][]cue{nil}}
	for position, s := range shapes {
		for _, text := range s.cues {
			c := cue{text: text, anyCase: text == strings.ToLower(text), fits: s.cueFits, shape: 1 << position}
			start := shift(shift(0, text[0]), text[1])
			if len(text) > 2 {
				x.add(shift(start, text[2]), c)
				continue
			}
			for anyThird := range byte(32) {
				x.add(shift(start, anyThird), c)
			}
		}
	}
	return x
}

func (x *cueIndex) add(key uint, c cue) {
	if x.groupOf[key] == 0 {
		x.groupOf[key] = uint16(len(x.groups))
		x.groups = append(x.groups, nil)
	}
	group := x.groupOf[key]
	x.groups[group] = append(x.groups[group], c)
}

func (x *cueIndex) shapesCuedIn(text string) shapeSet {
	var cued shapeSet
	var key uint
	for end := range len(text) {
		key = shift(key, text[end])
		if group := x.groupOf[key]; group != 0 && end >= 2 {
			for _, c := range x.groups[group] {
				if c.standsAt(text, end-2) {
					cued |= c.shape
				}
			}
		}
	}
	return cued
}

func (c *cue) standsAt(text string, at int) bool {
	if len(text)-at < len(c.text) {
		return false
	}
	for i := range len(c.text) {
		b := text[at+i]
		if c.anyCase && isLetter(b) {
			b |= 0x20
		}
		if b != c.text[i] {
			return false
		}
	}
	return c.fits == nil || c.fits(text, at)
}

// startsWordOf accepts a cue that starts a word of at least so many bytes.
func startsWordOf(length int) func(text string, at int) bool {
	return func(text string, at int) bool {
		afterEscape := at >= 2 && text[at-2] == '\\'
		startsWord := at == 0 || afterEscape || !isLetter(text[at-1])
		return startsWord && at+length <= len(text) && consistsOf(text[at:at+length], isNameByte)
	}
}

// inAssignedName accepts a cue in a name that = or : follows.
func inAssignedName(text string, at int) bool {
	text = text[at:min(len(text), at+longestName)]
	end := 0
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	rest := strings.TrimLeft(text[end:], beforeOperator)
	return rest != "" && (rest[0] == '=' || rest[0] == ':')
}

// inFlag accepts a cue in a name that starts with two dashes.
func inFlag(text string, at int) bool {
	before := text[max(0, at-longestName):at]
	return strings.Contains(before, "--") && strings.HasPrefix(nameEnding(before), "--")
}

// hasUserAndColon says whether a flag such as -u or --user has a value with a colon.
func hasUserAndColon(text string) bool {
	for {
		_, rest, found := strings.Cut(text, "-")
		if !found {
			return false
		}
		text = rest
		flag, value, _ := strings.Cut(rest[:min(len(rest), 4*longestName)], " ")
		value, _, _ = strings.Cut(strings.TrimLeft(value, " "), " ")
		hasUser := strings.Contains(flag, "u") || strings.Contains(flag, "U")
		if hasUser && (strings.Contains(flag, ":") || strings.Contains(value, ":")) {
			return true
		}
	}
}

func isLetter(b byte) bool   { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isDigit(b byte) bool    { return '0' <= b && b <= '9' }
func isNameByte(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '-' || b == '.' }

func consistsOf(text string, allowed func(byte) bool) bool {
	for i := range len(text) {
		if !allowed(text[i]) {
			return false
		}
	}
	return true
}
