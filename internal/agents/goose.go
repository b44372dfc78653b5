package agents

func init() {
	register(agent{
		name: "Goose",
		injections: []injection{
			{start: "<turn-context>", end: "</turn-context>", kind: Instruction, newestWins: true},
			{start: "<info-msg>", end: "</info-msg>", kind: Instruction, newestWins: true},
		},
	})
}
