package testkit

import "strings"

// T is the part of a test that assertions need. Property tests have it too.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Must stops the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal compares two values.
func Equal[V comparable](t T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Has requires each part to be in the text.
func Has(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %.200q in:\n%.3000s", part, text)
		}
	}
}

// Lacks requires no part to be in the text.
func Lacks(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("unwanted %.200q in:\n%.600s", part, text[max(0, at-200):])
		}
	}
}
