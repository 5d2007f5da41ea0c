"""The codes for languages that discs, containers and the names of subtitle files use."""

# First the ISO 639-2/B code, which containers take, and then the others that are in use.
_SPELLINGS = """
    afr/af alb/sq/sqi amh/am ara/ar arm/hy/hye aze/az baq/eu/eus bel/be ben/bn bos/bs bre/br bul/bg bur/my/mya
    cat/ca chi/zh/zho/chs/cht cze/cs/ces dan/da dut/nl/nld eng/en epo/eo est/et fao/fo fil fin/fi fre/fr/fra
    fry/fy geo/ka/kat ger/de/deu gla/gd gle/ga glg/gl gre/el/ell guj/gu hat/ht hau/ha heb/he/iw hin/hi hrv/hr
    hun/hu ibo/ig ice/is/isl ind/id ita/it jav/jv jpn/ja kan/kn kaz/kk khm/km kir/ky kor/ko kur/ku lao/lo
    lat/la lav/lv lit/lt ltz/lb mac/mk/mkd mal/ml mao/mi/mri mar/mr may/ms/msa mlg/mg mlt/mt mon/mn nep/ne
    nno/nn nor/no/nb/nob oci/oc ori/or pan/pa per/fa/fas pol/pl por/pt/pb/pob pus/ps que/qu roh/rm rum/ro/ron
    rus/ru san/sa sin/si slo/sk/slk slv/sl sme/se som/so spa/es srp/sr swa/sw swe/sv tam/ta tat/tt tel/te
    tgk/tg tgl/tl tha/th tib/bo/bod tuk/tk tur/tr uig/ug ukr/uk urd/ur uzb/uz vie/vi wel/cy/cym wol/wo xho/xh
    yid/yi yor/yo yue zul/zu
"""
LANGUAGES = {code: codes[:3] for codes in _SPELLINGS.split() for code in codes.split("/")}


def language_code(code: str) -> str:
    """The one code for a language that has several. An unknown one is left as it is."""
    return LANGUAGES.get(code, code)


def language_in_name(stem: str, source_stem: str) -> str | None:
    """The language in a name such as `film.en` or `film.fra.forced`, but not in a source's `Let.It.Be`."""
    words = stem.lower().removeprefix(source_stem.lower()).split(".")[1:][-2:]
    return next(filter(None, (LANGUAGES.get(word.partition("-")[0]) for word in words)), None)
