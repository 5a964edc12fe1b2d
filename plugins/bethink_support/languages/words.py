"""The words of other languages that name no subject: grammar, politeness and asking.

Published stop lists also hold words such as "time", "name", "value" and "state", which matter here.
"""
# ruff: noqa: RUF001

from bethink_support.languages.folding import fold


def _words(text: str, prefixes: str = "") -> frozenset[str]:
    words = fold(text).split()
    return frozenset(prefix + word for prefix in ("", *prefixes) for word in words)


_RUSSIAN = """
    а без более будем будет буду будут бы был была были было быть в вам вас ваш ваша ваши ведь весь
    во вообще вот все всегда всего всем всех всю вся вы где да давай давайте даже дальше делаем
    делать для до должен должна должно должны его ее ей ему если есть еще же за зачем здесь
    здравствуйте и из или им иначе их к как какая какие каким каких какого какое какой каком какую
    каждая каждого каждое каждую каждый ко когда которая которого которое которой котором которую
    которые который которых кто куда ладно ли либо лучше между меня мне мной мог могу могут моего
    моей моем можем может можете можешь можно мой моя мою мы на над надо нам нас наш наша наше
    нашего нашей нашем наши наших нашу не него нее ней нельзя нем нет ни нибудь никогда них ничего
    но ну нужен нужна нужно нужны о об объясни объяснить один одна одно ок окей он она они оно опять
    от откуда очень перед по под подскажи пожалуйста пока покажи помоги попробуй после посмотри
    потом потому почему поэтому при привет про продолжай просто раз расскажи с сам свой свою своих
    себе себя сейчас сделаем сделай сделать скажи сколько слушай снова со спасибо так такая также
    такие такое такой там твой те тебе тебя тем теперь то тогда того тоже только тот тут ты у уже
    хорошо хотел хотим хочу чего чем через что чтобы эта эти этим этих это этого этой этом этот эту
    я
"""
_UKRAINIAN = """
    або адже але би бо був буде будь будуть була були було бути вам вас вже ви від він вона вони
    воно все всі гаразд де далі дуже дякую є ж же з зараз знову зроби зробити зі і із інакше її їй
    їх й його йому кожен кожна кожного коли куди ласка лише мене мені ми між мій мого моєї може
    можемо можете можеш можна можу навіщо наші нашого неї немає нього ні ніж ніколи ось перед під
    після повинен повинна повинні подивись поки потрібен потрібна потрібні потрібно поясни пояснити
    привіт продовжуй робити свій скільки спробуй та також таке такий теж тепер ти тільки тобі тоді
    той тому треба усе усі хто це цей цим цих цього цьому цю ця ці цій цієї чи чого
    чому ще що щоб щось як яка яке який яких якого якому яку які якій якщо
"""
_GREEK = """
    ακόμα ακόμη αλλά αλλιώς αν από ας αυτά αυτές αυτή αυτήν αυτό αυτοί αυτόν αυτός αυτού αυτούς
    αυτών γεια για γιατί γίνει γίνεται δε δεις δεν δες δοκίμασε εγώ εδώ είμαι είναι είσαι είχε εκεί
    εμείς ένα έναν ένας ενός εντάξει ενώ εξήγησε εξηγήσεις επειδή επίσης εσύ έτσι ευχαριστώ έγινε
    έχει έχεις έχουμε έχουν έχω η ήδη ήθελα ήταν θα θέλω κάθε και κάνε κάνει κάνεις κάνουμε κάνω
    κατά κάτι κι λίγο μας με μετά μέχρι μη μην μια μιας μόνο μου μπορεί μπορείς μπορείτε μπορούμε
    μπορώ να ναι ξανά ο οι όλα όλες όλοι όμως οποία οποίο οποίος όπου όπως όταν ότι ούτε όχι πάλι
    πάντα παρακαλώ πες πιο ποια ποιο ποιος πολύ πόσο πότε που πρέπει πριν προς πώς σας σε σου στα
    στη στην στις στο στον στους συνέχισε τα τη την της τι τις το τον τότε του τους των τώρα
    χρειάζεται χρειάζομαι χωρίς ως
"""
_HEBREW = """
    אבל או אוקיי אותה אותו אותי אותם אותן אז אחד אחרי אחרת אחת איזה איזו איך אין איפה אל אלה אלו אם
    אנחנו אני אפשר אשר את אתה אתם ב בבקשה בה בו בין בכל בלי בסדר גם דרך ה הוא הזאת הזה הזו היא היה
    היו היי הייתה הכל הם הן האם ו זאת זה זו יהיה יותר יכול יכולה יכולים יש כאן כאשר כבר כדי כי כך
    ככה כל כמה כמו כן ל לא לה להם להסביר לו לי לך לכל למה לנו לעשות לפני מ מאוד מדוע מה מי מן משהו
    מתי עד עדיין עוד עושים עכשיו על עם פה צריך צריכה צריכים רוצה רק של שלא שלה שלהם שלו שלום שלי
    שלך שלנו שוב תודה תוכל תמיד תמשיך תנסה תסביר תעשה
"""
_ARABIC = """
    أحد أحتاج أخرى إذا أرجو أريد اشرح افعل إلا التي الذي الذين الآن إلى أم أما أن أنا أنت أنه أنها
    أو أي أيضا أين بعد بعض به بها بين تابع تشرح تكون تم تلك ثم جدا حاول حتى حسنا حول حيث ذلك رجاء
    سوف سيكون شكرا عبر على عليه عن عند عندما غير فضلك فقط في فيه فيها قبل قد كان كانت كل كم كما كيف
    لا لأن لدي لذلك لقد لك لكن لم لماذا لن لنا له لها لهذا لهذه لو لي ليس ما ماذا متى مرة مرحبا مع
    ممكن من منذ نحن نعم هذا هذه هل هم هنا هناك هو هي و يا يتم يجب يكون يمكن يمكنك يمكنني
"""
_PERSIAN = """
    از است اگر اما آن آیا این با باید بر برای بله به بود تا چرا چطور چگونه چه چی خیلی در دارد را رو
    شد شده شما شود کجا کرد کردن کن کند کنم کنید کنیم که لطفا ممنون من می نمی نه نیست ها های هر هست
    هم یک
"""
_HINDI = """
    अगर अपना अपनी अपने अब अभी आगे आप इन इन्हें इस इसका इसकी इसके इसको इसमें इसे उन उनके उन्हें उस
    उसका उसकी उसके उसे एक ऐसा और कब कर करके करता करती करते करना करनी करने करें करो करूँ कहाँ का कि
    किया किस किसी की कीजिए कुछ कृपया के कैसा कैसी कैसे को कोई कोशिश कौन क्या क्यों क्योंकि गई गए
    गया चाहता चाहती चाहिए जब जा जाए जाता जाती जाते ज़रा जो ठीक तक तब तुम तो था थी थे दिया दीजिए दे
    दें दो धन्यवाद न नमस्ते नहीं ने पर पहले फिर बताओ बहुत बाद भी मत मुझे में मेरा मेरी मेरे मैं यह
    यहाँ या यार ये रहा रही रहे रहेगा लिए लिया लेकिन वरना वह वहाँ वाला वाली वाले वे वो सकता सकती सकते
    सब सभी साथ से हम हमारा हमारे हमें हर हाँ ही हुआ हुई हुए हूँ है हैं हो होगा होता होती होते होना
    होने
"""
# These collide with no English word, so they are dropped from any text.
OF_OTHER_SCRIPTS = (
    _words(_RUSSIAN + _UKRAINIAN + _GREEK + _PERSIAN + _HINDI)
    # Some nouns, such as "language" and "question", are spelled like one with a prefix.
    | (_words(_HEBREW, prefixes="וש") - _words("שפה שאלה שאל שכן שכל שמן"))
    | _words(_ARABIC, prefixes="و")
)

_LATIN = {
    "German": """
        aber alle allen alles als also am an auch auf aus bei beim bin bis bitte brauche brauchen da
        damit danke dann darf das dass dein dem den denn der des dich die dies diese diesem diesen
        dieser dieses dir doch dort du durch dürfen ein eine einem einen einer eines einmal er
        erklär erkläre erklären es etwas für geht gibt habe haben hallo hast hat hatte hier ich ihr
        ihre im immer in ins ist ja jede jeden jeder jedes jetzt kann kannst kein keine keinen
        können könntest mach mache machen mal man mehr mein meine meinen mich mir mit möchte muss
        müssen nach nein nicht nichts nie noch nochmal nur ob oder ohne schon sehr sein seine sich
        sie sind so soll sollen sollte sonst über um und uns unser unsere unter versuch versuche vom
        von vor wann war warum was weil weiter welche welchen welcher welches wenn wer werden wie
        wieder wieso will wir wird wo wurde wurden zu zum zur
    """,
    "Spanish": """
        a ahora al algo antes aquí así aunque bien cada como con continúa cual cuales cuando cuanto
        de debe debemos deben debería debo del desde después dime donde el ella ellos en entonces
        entre era es esa ese eso esta estamos están estas este esto estos estoy explica explícame
        explicarme favor fue gracias ha hace hacemos hacen hacer hago han hasta hay haz hazlo he
        hola la las le les lo los más me mi mis mucho muy nada necesito ni no nos nuestra nuestro
        nunca o otra otro para pero podemos podrías por porque puede pueden puedes puedo pues que
        quien quiero se ser si siempre sigue sin sobre solo son su sus también te tenemos tener
        tengo tiene tienen toda todas todo todos tu un una unas uno unos vale vamos vez y ya yo
    """,
    "French": """
        a ai alors après as au aussi aux avant avec avez avoir avons besoin bien bonjour c ça ce
        ceci cela ces cet cette chaque chez comme comment d dans de déjà depuis des dois doit
        doivent donc du elle elles en encore entre es essaie est et était été être eux explique
        expliquer faire fais fait faut fois il ils j jamais je l la le les leur leurs lui m ma
        maintenant mais me merci mes moi mon n ne non nos notre nous on ont ou oui par parce pas
        peut peux plaît plus pour pourquoi pourrais pouvez qu quand que quel quelle quelles quels
        qui quoi rien s sa salut sans se ses si sinon son sont sous stp suis sur svp t ta te tes toi
        ton toujours tous tout toute toutes très trop tu un une va vas veux vos votre voudrais vous
        y
    """,
    "Portuguese": """
        a agora ainda algo antes ao aos aqui as até bem cada com como consegue da das de depois
        desse deste deve devem devo do dos e ela ele eles em então entre era essa esse esta estão
        este estou eu explica explique faça faço favor faz fazer foi há isso isto já mais mas me meu
        minha muito na nada não nas nem no nos nossa nosso num numa nunca o obrigada obrigado oi olá
        onde os ou outra outro para pela pelo pode podem podemos poderia por porque posso pra
        precisa preciso quais qual quando que quem quero são se sem sempre ser seu sim só sobre sua
        também tem temos tenho ter toda todas todo todos tudo um uma vai vamos vez você
    """,
    "Italian": """
        a abbiamo adesso agli ai al all alla alle allora anche ancora bene bisogna c che chi ci ciao
        come con cosa così d da dai dal dall dalla degli dei del dell della delle deve devo devono
        di dopo dove e ed era essere fa faccio fai fare favore gli già grazie ha hai hanno ho i il
        in io l la le lo loro ma mai mi mia mio molto ne nei nel nell nella nelle no noi non nostra
        nostro o ogni ora per perché però più possiamo posso potresti può puoi qual quale quali
        quando quella quello questa queste questi questo qui se sei sempre senza si sia siamo solo
        sono spiega spiegami su sua sul sull sulla suo ti tra tu tutte tutti tutto un una uno va
        voglio vorrei
    """,
    "Dutch": """
        aan al alle alleen alles als alsjeblieft alstublieft altijd bedankt ben bij daar dan dank
        dat de deze die dit doe doen door dus een elke en er even gaat geen graag had hallo heb
        hebben heeft het hier hij hoe hun iets ik in is ja je jij kan kun kunnen kunt maak maar mag
        me meer met mij mijn moet moeten na naar nee niet niets nodig nog nooit nu of om omdat ons
        onze ook op opnieuw over probeer te toch tot u uit van veel voor waar waarom wanneer want
        was wat we weer wel welke werd wie wij wil worden wordt ze zal zich zij zijn zo zonder zou
    """,
    "Polish": """
        a aby albo ale bardzo będzie bez bo by być był była było chcę chciałbym ci co cześć czy czym
        dalej dla dlaczego do dzięki dziękuję gdy gdzie go i ich ja jak jaka jaki jakie jako je jego
        jej jeśli jest jeszcze jeżeli już każdy każdej kiedy kto która które który lub ma mam mamy
        mi mnie mogę mój może możesz można musi muszą muszę na nad nam nas nasz nic nie nigdy o od
        oraz po pod ponieważ potrzebuję powinien proszę przed przez przy raz są się spróbuj ta tak
        także tam te tego tej ten teraz też to trzeba tu tutaj ty tych tylko tym w we więc wszystkie
        wszystko wyjaśnij z za zawsze ze żeby zrób zrobić
    """,
    "Turkish": """
        acaba ama ancak artık bana bazı ben benim bir biraz biz bizim böyle bu buna bunu bunun
        burada çok çünkü da daha de değil devam diye eder edin eğer en et evet gerek gerekiyor gibi
        hangi hayır hem hep her hiç için ile ise istiyorum kadar ki kim lazım lütfen merhaba mi
        misin misiniz mu musun nasıl ne neden nedir nerede niye o olan olarak olmalı olur önce onu
        sadece sen siz sonra şey şimdi şu şunu tamam tekrar teşekkürler tüm var ve veya ya yani yap
        yapabilir yine yok
    """,
}
# These collide with English and with code, so each applies only to a text in its language.
OF_LATIN_SCRIPT = {language: _words(words) for language, words in _LATIN.items()}

# Those of them that English text or code also holds: words, names, abbreviations and commands.
# Any word of one or two letters is taken to be so too.
ALSO_ENGLISH = _words(
    """
    ale algo all alle als also ama antes aos ate aux ben bin bir bis biz ces cet che chi ciao com
    come comment con continua dal dan dank das dat dei del dell dem den der des die dies dime dir
    dit doe doit door dos dove ela ele elle encore era ese essa est eta even fare favor fur had
    hallo han has hast hat hay hem hep her hier ins kim mach mag mai mais mal mam man mas met mia
    mio mir mis mit mon nad nada nam nas nee nei nem nic non nos num numa once ont ora over par para
    pas per plait plus pod pour pra qual raz sans sao sei sem sen ser ses sim sin siz solo son sous
    stp sua sul sur sus svp tak tam tem ten ter tes todo todos ton tot tout tra tres tum uma uno uns
    vale van var vas vom von vor want war was wat wer will yap
    """
)

# Words that any talk about code has: "fix", "file", "function" and so on.
OF_ANY_CODE = """
    исправь исправить почини поправь проверь напиши добавь запусти работает код файл функция тест
    объясни обнови покажи измени поменяй переименуй отрефактори удали убери открой продолжай сделай
    закоммить закоммитил запушь готово исправил проходят ошибка ошибке сообщение список
    изменения строка метод класс поясни онови покажи зміни видали помилка
    εξήγησε άλλαξε αλλάξει ενημέρωσε δείξε τρέξε έλεγξε σβήσε συνέχισε κώδικας κώδικα σφάλμα μήνυμα
    λίστα αλλαγές τεστ έτοιμο έγινε
    תסביר תעדכן תשנה תריץ תמחק תמשיך תראה תיקנתי שגיאה הודעה רשימה בדיקות שינויים
    erkläre ändere aktualisiere zeige lösche fehler explica cambia actualiza muestra borra
    explique modifie affiche supprime erreur
    проблема виправ виправити перевір додай працює функція
    διόρθωσε φτιάξε γράψε πρόσθεσε δουλεύει αρχείο συνάρτηση πρόβλημα
    תתקן תקן תכתוב תוסיף תבדוק קוד קובץ פונקציה בעיה
    أصلح اكتب أضف يعمل كود ملف دالة مشكلة
    लिखो जोड़ो कोड फ़ाइल फ़ंक्शन समस्या
    修复 修改 代码 文件 函数 问题 测试 运行 修正 直して 関数 問題 追加 実行
    고쳐 수정 코드 파일 함수 문제 추가 작성 실행
    behebe beheben schreib schreibe funktioniert datei funktion
    arregla arréglalo corrige escribe añade funciona código archivo función problema
    écris ajoute fonctionne fichier fonction corrija escreva arquivo função
    correggi scrivi funziona codice funzione schrijf werkt functie napraw napisz działa plik funkcja
    düzelt dosya fonksiyon
"""
