package tokens

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

func samples(t *testing.T) map[string]string {
	t.Helper()
	source, err := os.ReadFile("rules.go")
	if err != nil {
		t.Fatal(err)
	}
	random := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return map[string]string{
		"Go": string(source),
		"English": "The nightly export stopped at two o'clock because the disk was full. I removed the old " +
			"archives, started it again, and checked that every customer's invoice was written exactly " +
			"once.",
		"Chinese": "昨天晚上的导出任务因为磁盘已满而中断。我删除了旧的归档文件，重新启动了任务，并且确认每位客户的发票都只生成了一次。请在发布之前再运行一遍所有测试，如果还有失败的用例，就把错误日志发给我。",
		"Japanese": "昨夜のエクスポートはディスクがいっぱいになったため停止しました。古いアーカイブを削除して再" +
			"実行し、すべての顧客の請求書が一度だけ作成されたことを確認しました。リリースの前にもう一度" +
			"テストを実行してください。",
		"Korean": "어젯밤 내보내기 작업은 디스크가 가득 차서 중단되었습니다. 오래된 보관 파일을 " +
			"삭제하고 작업을 다시 시작한 뒤, 모든 고객의 청구서가 한 번만 생성되었는지 " +
			"확인했습니다. 배포하기 전에 테스트를 다시 실행해 주세요.",
		"Russian": "Ночной экспорт остановился, потому что закончилось место на диске. Я удалил старые архивы," +
			" запустил задачу заново и проверил, что счёт каждого клиента создан ровно один раз. Перед " +
			"выпуском ещё раз запустите тесты.",
		"base64": base64.StdEncoding.EncodeToString(random),
		"hex":    hex.EncodeToString(random),
		"JSON": strings.Repeat(
			`{"id":4821,"customer":{"name":"Northwind","tags":["b2b","eu"]},`+
				`"total":129.5,"paid":false,"created_at":"2026-03-04T10:22:01Z"},`,
			20,
		),
	}
}

func TestEstimateIsWithinAFifthInEveryScript(t *testing.T) {
	t.Parallel()
	count := exact(t)
	for name, text := range samples(t) {
		got, want := Estimate(text), count(text)
		t.Logf("%s: %+.0f%%", name, 100*(float64(got)/float64(want)-1))
		if math.Abs(float64(got)/float64(want)-1) > 0.2 {
			t.Errorf("%s: estimated %d tokens, exactly %d", name, got, want)
		}
	}
}

func TestPrefixAndSuffixFillTheirLimitWithWholeCharacters(t *testing.T) {
	t.Parallel()
	for name, text := range samples(t) {
		for limit := range 30 {
			start, end := Prefix(text, limit), Suffix(text, limit)
			if !strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) {
				t.Fatalf("%s: not its ends", name)
			}
			for _, part := range []string{start, end} {
				if size := Estimate(part); size > limit || size < limit-4 || !utf8.ValidString(part) {
					t.Errorf("%s: %q has %d tokens for a limit of %d", name, part, size, limit)
				}
			}
		}
	}
}

// Long runs of one kind are the texts in which lanes are slowest to agree.
func TestLanesChargeWhatOneReadingWould(t *testing.T) {
	t.Parallel()
	pieces := []string{"a", "st", "Q", "7", " ", "\n", "\t", ".", `\`, "=", "é", "語", "\x80"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		var text string
		for range random.IntN(8) {
			text += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(1<<random.IntN(6)))
		}
		var last move
		want := 0
		for i := range len(text) {
			last = standard.next(last, text[i])
			want += last.cost()
		}
		if got := charge(standard, text); got != want {
			t.Fatalf("%q: charged %d, want %d", text, got, want)
		}
	}
}
