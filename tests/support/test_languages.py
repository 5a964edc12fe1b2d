"""Terms of languages other than English, and how English is told from them."""
# ruff: noqa: RUF001

import pytest

from bethink_support.agents.conversation import subject_of, terms_of
from bethink_support.languages.detection import is_english
from bethink_support.terms import count_terms, telling_terms


@pytest.mark.parametrize(
    "forms",
    [
        "миграция миграцию миграций Миграциями",
        "новый новой новая",
        "файл файлы файлов",
        "платёж платежи",
        "коммит коммита коммитов",
        "тема темы тему",
        "пароль паролі паролів",
        "резервна резервної резервні",
        "об'єкт обʼєкти об’єктів",
        "πληρωμή πληρωμές ΠΛΗΡΩΜΩΝ",
        "παραγγελία παραγγελίες",
        "גיבוי הגיבויים מגיבוי ובגיבוי גִּיבּוּי",
        "גרסה הגרסה גרסאות",
        "שפה השפה שפות",
        "תשלום התשלומים",
        "ملف الملفات والملفات بالملف مَلَفّ",
        "بيانات البيانات",
        "إصدار الاصدار",
        "کاربر کاربران",
        "तस्वीर तस्वीरें तस्वीरों",
        "रिलीज़ रिलीज",
        "கோப்பு கோப்புகள்",
        "utilisateur l'utilisateur d’utilisateurs",
        "세션 세션이 세션을 세션에서는",
        "배포 배포합니다 배포해도",
    ],
)
def test_the_forms_of_a_word_are_one_term(forms):
    first, *others = [telling_terms(form) for form in forms.split()]

    assert len(first) == 1
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    "prompt",
    [
        "Можешь, пожалуйста, сделать что-то с этим?",
        "Чи можеш ти це зробити, будь ласка?",
        "Μπορείς να το κάνεις αυτό σε παρακαλώ;",
        "ואתה יכול לעשות את זה בבקשה?",
        "وهل يمكنك ذلك من فضلك؟",
        "क्या आप कृपया यह कर सकते हैं?",
        "请帮我看一下这个可以吗？",
        "これをお願いできますか？",
        "이거 좀 해 주실 수 있나요?",
        "ช่วยหน่อยได้ไหมครับ",
        "Kannst du das bitte für mich machen?",
        "¿Puedes hacer eso por favor?",
        "Peux-tu faire ça, s'il te plaît ?",
        "Você pode fazer isso por favor?",
        "Puoi fare questo per favore?",
        "Kun je dat alsjeblieft doen?",
        "Czy możesz to zrobić, proszę?",
        "Lütfen bunu yapabilir misin?",
    ],
)
def test_asking_politely_names_nothing(prompt):
    assert telling_terms(prompt) == []
    assert terms_of(prompt) == set()
    assert not is_english(prompt)


@pytest.mark.parametrize(
    "prompt",
    ["исправь этот код", "תתקן את זה", "これを直してください", "bitte behebe das", "修复这个问题"],
)
def test_fix_it_has_no_subject_in_any_language(prompt):
    assert terms_of(prompt)
    assert subject_of(prompt) == set()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("why does the worker die in the war file", {"die", "war"}),
        ("todo: sin and cos on mac os", {"todo", "sin", "os"}),
        ("add locales en, de, la", {"en", "de", "la"}),
        ("quita el TODO de este módulo por favor", {"todo"}),
        ("você pode trocar os.path por pathlib?", {"os", "os.path"}),
        ("目的是什么", {"目的"}),
        ("終了して", {"終了"}),
        ("경로 속도", {"경로", "속도"}),
    ],
)
def test_words_that_only_look_like_function_words_are_kept(text, kept):
    assert kept <= set(telling_terms(text))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("クロージャについて教えてください", "ロールを確認してください"),
        ("我们的天气怎么样", "我们的数据库怎么备份"),
        ("날씨는 좋습니다", "백업은 있습니다"),
        ("พรุ่งนี้อากาศเป็นอย่างไรครับ", "สำรองฐานข้อมูลเป็นประจำครับ"),
        ("mets le titre en bleu et au centre", "le cache est en panne et au ralenti"),
    ],
)
def test_grammar_is_not_something_in_common(one, other):
    assert telling_terms(one)
    assert set(telling_terms(one)).isdisjoint(count_terms(other))


@pytest.mark.parametrize(
    ("word", "sentence"),
    [
        ("ฐานข้อมูล", "สำรองฐานข้อมูลทุกคืน"),
        ("サーバー", "データベースサーバーを止める"),
        ("锁", "分布式锁会过期"),
        ("값을", "기본값은 없습니다"),
    ],
)
def test_a_word_is_found_inside_an_unspaced_sentence(word, sentence):
    assert set() < set(telling_terms(word)) <= set(count_terms(sentence))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "42 🎉",
        "getUserById",
        "src/der/und.py --mit",
        "for el in os.listdir(dir): del em[el]",
        "die hard",
        "sorting algo",
        "Use the MIT licence",
        "Meet at the café in Zürich",
        "deploy to Los Angeles",
        "why does the greeting say привет on the login page?",
        'translate "das ist nicht gut für uns"',
        "rename `数据库备份文件` please",
        "set α to 0.5",
        "it’s broken — again",
    ],
)
def test_english_and_code_are_english(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "почему падает test_cart_total?",
        "исправь getUserById",
        "修复parse_args错误",
        '"привет, как дела"',
        "Rechnung löschen",
        "warum ist der build so langsam",
        "borrar una factura",
        "No se despliega los viernes.",
        "Sửa lỗi đăng nhập giúp tôi",
        "Warum schlägt das fehl?\n```\nthe file is not in the list of those that we have\n```",
    ],
)
def test_other_languages_are_not(text):
    assert not is_english(text)


def test_english_terms_are_what_they_were():
    terms = count_terms("The user's o'clock jobs don't retry in cafés: getUserById")

    assert " ".join(terms) == "the user oclock job dont retri in cafe get by id getuserbyid"
