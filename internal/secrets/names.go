package secrets

import (
	"slices"
	"strings"
)

// longestName bounds how far a name is read.
const longestName = 100

var (
	// secretEndings make a name a secret's, whatever precedes them: PGPASSWORD, authToken.
	secretEndings = strings.Fields("password passwd passphrase secret token credential credentials")
	// keyKinds tell a secret key from the key of a map or a table.
	keyKinds = strings.Fields("api access private secret signing encryption master license subscription account auth")
	// abbreviations also have other meanings, as in first_pass and OLDPWD.
	abbreviations = strings.Fields("pass pwd pw")
	// accounts are what an abbreviation may follow in any name: db_pass, SSHPASS.
	accounts = strings.Fields("db database pg mysql redis mongo user admin root smtp mail ftp ssh proxy auth ldap " +
		"login store require")
	// variants may follow a secret's name in any case: api_key_prod.
	variants = strings.Fields("prod production dev development staging stage test live local old new base value")
	// properties follow a secret's name to name something else: TOKEN_URL.
	properties = strings.Fields("count limit budget usage max min size length len file path dir url uri endpoint " +
		"name id ids arn type kind ttl timeout expiry expires expiration lifetime seconds minutes days ms header " +
		"prefix field env var enabled required policy pattern regex rate ratio threshold mode method provider " +
		"helper store backend manager version algorithm error format")
)

// namesSecret says whether a variable, field, header or flag of this name holds a secret.
func namesSecret(name string) bool {
	if len(name) > longestName {
		name = name[len(name)-longestName:]
	}
	environment := isUpperCase(name)
	for {
		name = strings.TrimRight(name, "0123456789_")
		if endsAsSecret(name, environment) {
			return true
		}
		cut := strings.LastIndexAny(name, "_-")
		if cut < 0 {
			return false
		}
		// An environment variable is often qualified by a name that no list could hold: API_KEY_ACME.
		last := name[cut+1:]
		qualifies := isOneOf(last, variants) || environment && !isOneOf(last, properties)
		if !qualifies {
			return false
		}
		name = name[:cut]
	}
}

func endsAsSecret(name string, environment bool) bool {
	if _, found := cutEnding(name, secretEndings...); found {
		return true
	}
	if kind, found := cutEnding(name, "key"); found {
		_, secret := cutEnding(strings.TrimRight(kind, "_-"), keyKinds...)
		return secret
	}
	owner, found := cutEnding(name, abbreviations...)
	if !found {
		return false
	}
	_, ofAccount := cutEnding(strings.TrimRight(owner, "_-."), accounts...)
	return ofAccount || environment && strings.HasSuffix(owner, "_")
}

// cutEnding removes one of the endings, in any case.
func cutEnding(name string, endings ...string) (rest string, found bool) {
	for _, ending := range endings {
		if cut := len(name) - len(ending); cut >= 0 && equalFold(name[cut:], ending) {
			return name[:cut], true
		}
	}
	return name, false
}

func isOneOf(word string, words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return equalFold(w, word) })
}

// equalFold compares a word that is not empty, and tells most words apart without a call.
func equalFold(word, other string) bool {
	return len(word) == len(other) && word[0]|0x20 == other[0]|0x20 && strings.EqualFold(word, other)
}

func isUpperCase(name string) bool {
	return consistsOf(name, func(b byte) bool { return b < 'a' || b > 'z' })
}
