"""Terms for scripts whose words cannot be told apart by spaces: pairs of characters."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

_THAI = "\u0e01-\u0e4e"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a0-\u30fa\u30fc-\u30ff"
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_HANGUL = "\uac00-\ud7a3"
UNSPACED = _THAI + _HIRAGANA + _KATAKANA + _HAN + _HANGUL

# Thai letters are too few for a pair to say much, so a consonant and its vowels count as one.
_CHARACTER = re.compile("[\u0e40-\u0e44]?[\u0e01-\u0e2e][\u0e30-\u0e3a\u0e47-\u0e4e]*|.")

_FUNCTION_WORDS = """
    为什么 什么时候 怎么样 是不是 能不能 有没有 可不可以 的时候 什么 怎么 怎样 如何 可以 可能 能否
    需要 应该 必须 我们 你们 他们 这个 那个 这些 那些 这里 那里 这样 那样 哪里 哪个 哪些 一个 一下
    一些 一次 一点 所有 因为 所以 但是 如果 否则 然后 还是 或者 而且 已经 现在 没有 不要 不能 不会
    不行 只有 之后 之前 以后 关于 是否 多少 多久 请问 请帮 帮我 帮忙 麻烦 谢谢 你好 好的 继续 看看
    告诉 解释 我想 再试 為什麼 什麼 怎麼 應該 我們 這個 那個 這些 這樣 哪裡 一個 因為 然後 還是 已經
    現在 沒有 請問 幫我 謝謝 繼續 お願い 下さい 教えて 必要 説明 続けて 一度 出来 場合 私 何 ครับ ค่ะ
    นะคะ หน่อย ช่วย กรุณา ขอบคุณ สวัสดี อย่างไร ยังไง อะไร ทำไม ที่ไหน เมื่อไหร่ ไหม สามารถ ต้องการ ต้อง อยาก ของ
    และ หรือ แต่ ที่ ซึ่ง ใน ได้ ไม่ ให้ เป็น คือ จะ แล้ว นี้ นั้น กับ จาก เพราะ ถ้า ว่า อยู่ ด้วย การ ความ ผม ฉัน เรา
"""
# Chinese characters that are hardly ever part of a longer word.
_PARTICLES = "[吗嗎呢吧啊呀嘛我你您他她它们們这這那是把被也很]|(?<!目)的|(?<![完終终])了(?!解)"
# These are also part of words, such as 请求 and 在线, so only a pair of two of them says nothing.
_WEAK = frozenset(
    "请請帮幫在不有和与或就都还要会能可想给从到对为个一上下里中边再又才只没去来做用好看说写改修试"
)

_KOREAN_WORDS = frozenset(
    """
    이 그 저 것 거 수 좀 더 또 안 못 왜 뭐 뭘 네 예 응 나 내 제 너 우리 저희 이거 그거 저거 이것
    그것 이걸 이게 여기 거기 이런 그런 이렇게 그렇게 어떻게 어떤 어디 언제 누가 무엇 무슨 뭐야
    뭔가요 얼마나 모든 모두 다시 계속 아직 이제 지금 항상 그리고 그런데 그래서 하지만 그럼 또는 및
    등 때 때문 위해 대해 대한 같은 동안 제발 부탁 감사 고마워 안녕 아니 아니요 필요 설명 알려 줘
    줘요 줄 주세요 주실 봐 보세요 할 한 해 해줘 해요 해야 해서 해도 해주세요 했는데 하고 하는 하는지
    하면 하지 하나요 합니다 돼 돼요 되고 되는 되지 되나요 됩니다 싶어 싶어요 두 세 번 개 은 는 을 를
    가 에 의 로 와 과 도 만 에서 으로
    """.split()
)
_KOREAN_AUXILIARY = re.compile("[있없않했됐]|하[네겠였]")
# A noun may itself end in the syllables of the last group, as 경로 and 속도 do.
_KOREAN_ENDING = re.compile(
    "(?<=..)[하해했합되돼됐됩될된].*"
    "|(?<=.)(?:(?:에서|에게|으로|부터|까지|처럼|보다|에)[는도만의]?|습니다|습니까|입니다|인가요|[을를은는])$"
    "|(?<=..)(?:들?[이가의와과도만로]|들[을은에]|이고|이야|이랑|[할한])$"
)


def characters(run: str) -> list[str]:
    return _CHARACTER.findall(run)


def pairs(run: str) -> list[str]:
    """A lone character stands for itself."""
    return [first + second for first, second in pairwise(characters(run))] or [run]


def telling_pairs(run: str) -> list[str]:
    """Without those that take in a particle, an ending or a function word."""
    found: list[str] = []

    for piece in _pieces().finditer(run):
        match piece.lastgroup:
            case "korean":
                found += _korean(piece[0])
            case "katakana":
                # These are as few as Latin letters, and unrelated loanwords share many pairs.
                found += (piece[0][at : at + 3] for at in range(max(len(piece[0]) - 2, 1)))
            case "word":
                found += (pair for pair in pairs(piece[0]) if not _WEAK.issuperset(pair))

    return found


def _korean(word: str) -> list[str]:
    bare = _KOREAN_ENDING.sub("", word, count=1)
    is_empty = word in _KOREAN_WORDS or bare in _KOREAN_WORDS or _KOREAN_AUXILIARY.match(word)
    return [] if is_empty else pairs(bare)


@cache
def _pieces() -> re.Pattern[str]:
    """Compiled on first use, as English text has no need of it."""
    words = sorted(unicodedata.normalize("NFKC", _FUNCTION_WORDS).split(), key=len, reverse=True)
    empty = "|".join(words) + f"|{_PARTICLES}"

    return re.compile(
        # A Thai word does not end before a vowel or a tone mark.
        f"(?:{empty})(?![\u0e30-\u0e3a\u0e47-\u0e4e])"
        f"|(?P<korean>[{_HANGUL}]+)"
        f"|(?P<katakana>[{_KATAKANA}]{{2,}})"
        # In Japanese, a lone kanji is a noun before a particle, and else a verb with its ending.
        f"|(?P<word>[{_HAN}](?:(?=[をがはのにでともへ])|[{_HIRAGANA}])"
        f"|(?:(?!{empty})[{_HAN}])+"
        f"|[{_THAI}](?:(?!{empty})[{_THAI}])*)"
    )
