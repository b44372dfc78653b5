package tokens

// The price of a token, where one of input with no cache costs 1. Most providers charge about this.
const (
	CacheReadPrice  = 0.1
	CacheWritePrice = 1.25
	// HourWritePrice is for a cache that lasts an hour.
	HourWritePrice = 2
	OutputPrice    = 5
)
