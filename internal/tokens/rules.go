package tokens

// prices are what a byte costs in each situation, in tokens.
type prices struct {
	// The first letter of a word, by what precedes it.
	AfterSpace, AfterTab, AfterJoiner, AfterSlash, AfterBackslash, AfterMark, AfterDigit, CamelHump, BareWord float64
	// Later letters. Long words, clusters and capitals are signs of a word that the vocabulary lacks.
	Letter, LateLetter, JoinedLetter, LateJoinedLetter, EscapedWord float64
	LongCluster, Capital, LowerAfterCapitals, Random                float64
	// Numbers split into groups of three, and do not absorb a space.
	DigitGroup, SpaceBeforeDigit                     float64
	Mark, SecondMark, LaterMark, EscapeMark, RuleRun float64
	Indent, Newline                                  float64
	Symbol, SymbolRun                                float64
}

// o200k is a least-squares fit to exact counts; TestCalibrate prints a new one.
var o200k = prices{
	AfterSpace: 0.839, AfterTab: 0.935, AfterJoiner: 0.053, AfterSlash: 0.775, AfterBackslash: 0.096,
	AfterMark: 0.687, AfterDigit: 0.590, CamelHump: 0.972, BareWord: 0.739,
	Letter: 0.047, LateLetter: 0.023, JoinedLetter: 0.001, LateJoinedLetter: 0.171, EscapedWord: 1.166,
	LongCluster: 0.192, Capital: 0.168, LowerAfterCapitals: 1.462, Random: 0.543,
	DigitGroup: 1.147, SpaceBeforeDigit: 0.633,
	Mark: 0.998, SecondMark: 0.197, LaterMark: 0.263, EscapeMark: 0.622, RuleRun: 0.105,
	Indent: 1.143, Newline: 1.068,
	Symbol: 1.236, SymbolRun: 0.201,
}

// scriptPrices are per character, measured on running text in each script.
var scriptPrices = [classCount]float64{
	control: 1, accented: 1.1, cyrillic: 0.235, otherAlphabet: 0.33, indic: 0.38,
	kana: 0.66, han: 0.82, hangul: 0.62, wideMark: 0.9, emoji: 1.8,
}

// state is what the rules remember of the text so far.
type state struct {
	last       class
	run        uint8 // length of the current word or run, capped
	consonants uint8 // consonants in a row, capped
	lead       lead
}

// lead is what stood before the current word or run.
type lead uint8

const (
	ledByOther lead = iota
	ledBySpace
	ledByEscape
	ledByDigit // typical of hashes and base64, and inherited across changes of case
)

const (
	commonWordLength = 6
	longRun          = 3
	// longBlank prices runs of space, which ordinary text has too few of to fit.
	longBlank = 0.01
)

// step returns the state after a byte of class c, and what that byte costs.
func (p *prices) step(s state, c class) (state, float64) {
	switch {
	case c == continuation:
		return s, 0
	case c.isLetter() && s.last.isLetter() && (!c.isUpper() || s.last.isUpper()):
		return p.continueWord(s, c)
	case c.isLetter():
		return p.startWord(s, c)
	case c == digit:
		return p.digit(s)
	case c.isPunctuation():
		return p.mark(s, c)
	case c.isBlank(), c == newline:
		return p.blank(s, c)
	case c == symbol && s.last == symbol:
		return state{last: c}, p.SymbolRun
	case c == symbol:
		return state{last: c}, p.Symbol
	case c >= cyrillic && c <= hangul && s.last != c && s.last.isBlank():
		const wordStart = 0.4
		return state{last: c}, scriptPrices[c] + wordStart
	}
	return state{last: c}, scriptPrices[c]
}

func (p *prices) startWord(s state, c class) (state, float64) {
	next := state{last: c, run: 1, consonants: countConsonant(0, c)}
	cost := p.BareWord
	loneMark := s.last.isPunctuation() && s.run == 1 && s.lead != ledBySpace
	switch {
	case s.last == accented:
		cost = p.JoinedLetter
	case s.last == space:
		next.lead = ledBySpace
		cost = p.AfterSpace
	case s.last == tab:
		cost = p.AfterTab
	case s.last == digit:
		next.lead = ledByDigit
		cost = p.AfterDigit
	case s.last.isLetter():
		cost = p.CamelHump
		if s.lead == ledByDigit {
			next.lead = ledByDigit
		}
	case s.last == backslash:
		next.lead = ledByEscape
		cost = p.AfterBackslash
	case loneMark && s.last == joiner:
		cost = p.AfterJoiner
	case loneMark && s.last == slash:
		cost = p.AfterSlash
	case loneMark:
		cost = p.AfterMark
	}
	return next, cost
}

func (p *prices) continueWord(s state, c class) (state, float64) {
	next := state{
		last:       c,
		run:        min(s.run+1, commonWordLength),
		consonants: countConsonant(s.consonants, c),
		lead:       s.lead,
	}
	late := s.run == commonWordLength
	var cost float64
	switch {
	case s.lead == ledByEscape:
		next.lead = ledByOther
		next.run = 1
		next.consonants = countConsonant(0, c)
		return next, p.EscapedWord
	case s.lead == ledByDigit:
		return next, p.Random
	case s.lead == ledBySpace && late:
		cost = p.LateLetter
	case s.lead == ledBySpace:
		cost = p.Letter
	case late:
		cost = p.LateJoinedLetter
	default:
		cost = p.JoinedLetter
	}
	if next.consonants > longRun {
		cost += p.LongCluster
	}
	switch {
	case c.isUpper():
		cost += p.Capital
	case s.last.isUpper() && s.run > 1:
		cost += p.LowerAfterCapitals
	}
	return next, cost
}

func countConsonant(before uint8, c class) uint8 {
	if c == vowel || c == upperVowel {
		return 0
	}
	return min(before+1, longRun+1)
}

func (p *prices) digit(s state) (state, float64) {
	switch {
	case s.last == digit && s.run < 3:
		return state{last: digit, run: s.run + 1}, 0
	case s.last.isBlank():
		return state{last: digit, run: 1}, p.DigitGroup + p.SpaceBeforeDigit
	}
	return state{last: digit, run: 1}, p.DigitGroup
}

func (p *prices) mark(s state, c class) (state, float64) {
	next := state{last: c, run: min(s.run+1, longRun)}
	switch {
	case s.last == space:
		return state{last: c, run: 1, lead: ledBySpace}, p.Mark
	case !s.last.isPunctuation():
		return state{last: c, run: 1}, p.Mark
	case c == backslash:
		return next, p.EscapeMark
	case c == s.last && c != punctuation:
		return next, p.RuleRun
	case s.run == 1:
		return next, p.SecondMark
	}
	return next, p.LaterMark
}

// blank prices space. One space is free, since it joins the word after it.
func (p *prices) blank(s state, c class) (state, float64) {
	switch {
	case c == newline && s.last.isPunctuation():
		return state{last: c}, 0
	case c == newline && (s.last == newline || s.last.isBlank() && s.run > 1):
		return state{last: c}, longBlank
	case c == newline:
		return state{last: c}, p.Newline
	case !s.last.isBlank():
		return state{last: c, run: 1}, 0
	case s.run == 1:
		return state{last: c, run: 2}, p.Indent
	}
	return state{last: c, run: 2}, longBlank
}
