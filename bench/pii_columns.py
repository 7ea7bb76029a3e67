"""Labelled columns for many locales, under local, short and meaningless names, among columns that look like them."""

import random
from datetime import date

from faker import Faker

ROWS = 100
# Name, given name, surname, phone, address, postal code, birth date, national id; city, company, order, product.
_HEADINGS = {
    "it_IT": "intestatario nome cognome recapito_telefonico indirizzo cap data_di_nascita cf"
             " comune ragione_sociale n_ordine articolo",
    "pt_BR": "nome_cliente primeiro_nome sobrenome celular endereço cep dt_nascimento cpf"
             " cidade empresa pedido produto",
    "nl_NL": "klantnaam voornaam achternaam telefoonnummer woonadres postcode geboortedatum bsn"
             " woonplaats bedrijfsnaam ordernummer artikel",
    "sv_SE": "kundnamn förnamn efternamn mobilnummer gatuadress postnr födelsedatum personnummer"
             " ort företag ordernr vara",
    "tr_TR": "müşteri_adı ad soyadı telefon_no açık_adres posta_kodu doğum_tarihi tc_kimlik_no"
             " il şirket sipariş_no ürün_adı",
    "ru_RU": "ФИО имя фамилия телефон адрес_доставки индекс дата_рождения ИНН"
             " город организация номер_заказа товар",
    "ja_JP": "顧客名 名 姓 電話番号 住所 郵便番号 生年月日 -"
             " 市区町村 会社名 注文番号 商品名",
    "zh_CN": "客户姓名 名 姓 手机号 收货地址 邮编 出生日期 身份证号"
             " 城市 公司名称 订单号 产品名称",
    "ko_KR": "고객명 이름 성 휴대전화 주소 우편번호 생년월일 주민등록번호"
             " 도시 회사명 주문번호 상품명",
    "ar_SA": "اسم_العميل الاسم_الأول اللقب رقم_الجوال - - تاريخ_الميلاد -"
             " - اسم_الشركة رقم_الطلب المنتج",
    "hi_IN": "ग्राहक_का_नाम पहला_नाम उपनाम मोबाइल पता पिन_कोड जन्म_तिथि -"
             " शहर कंपनी आदेश_संख्या उत्पाद",
    "cs_CZ": "celé_jméno jméno příjmení telefon adresa PSČ datum_narození -"
             " město firma objednávka zboží",
    "fi_FI": "asiakkaan_nimi etunimi sukunimi puhelin lähiosoite postinumero syntymäaika hetu"
             " kaupunki yritys tilaus tuote",
    "es_MX": "nombre_completo nombres apellidos teléfono domicilio c_p fecha_nacimiento -"
             " municipio razón_social folio producto",
    "id_ID": "nama_pelanggan nama_depan nama_belakang nomor_hp alamat kode_pos tanggal_lahir -"
             " kota perusahaan no_pesanan barang",
    "da_DK": "kundenavn fornavn efternavn tlf adresse postnr fødselsdato cpr_nr"
             " by virksomhed ordrenr vare",
}  # fmt: skip
_SHORT = "cust_nm fst_nm lst_nm ph1 addr_ln1 pstl_cd brth_dt natl_id cty co_nm ord_no prd_nm".split()  # noqa: SIM905


def tables(seed):
    """Rows like those of a file of labelled columns: table, column, values, label."""
    chance = random.Random(seed)
    for locale, headings in _HEADINGS.items():
        fake = Faker(locale)
        fake.seed_instance(seed)
        local = headings.split()
        for style, names in (("local", local), ("short", _SHORT), ("meaningless", local)):
            columns = [
                (name, *maker) for name, maker, has in zip(names, _local(fake), local, strict=True) if has != "-"
            ]
            columns += chance.sample(_anywhere(fake), 14)
            chance.shuffle(columns)
            for at, (name, label, make) in enumerate(columns):
                yield {
                    "table": f"{style}_{locale}",
                    "column": f"c{at}" if style == "meaningless" else name,
                    "values": [None if chance.random() < 0.05 else make() for _ in range(ROWS)],
                    "label": label,
                }


def _local(fake):
    goods = ("Lamp", "Chair", "Kettle", "Jacket", "Shelf", "Mug")
    return [
        *(("person_name", make) for make in (fake.name, fake.first_name, fake.last_name)),
        ("phone", fake.phone_number),
        ("address", fake.address),
        ("postal_code", fake.postcode),
        ("birth_date", lambda: str(fake.date_between(date(1945, 1, 1), date(2005, 1, 1)))),
        ("national_id", fake.ssn),
        ("none", fake.city),
        ("none", fake.company),
        ("none", lambda: fake.numerify("%#########")),
        ("none", lambda: f"{fake.first_name()} {fake.random_element(goods)}"),
    ]


def _anywhere(fake):
    def note():
        return f"{fake.sentence()} {fake.random_element([fake.email(), *[''] * 4])} {fake.sentence()}"

    return [
        ("e_mail", "email", fake.email),
        ("src_ip", "ip_address", fake.ipv4),
        ("pan", "credit_card", fake.credit_card_number),
        ("payout_to", "iban", fake.iban),
        ("login", "username", fake.user_name),
        ("gps", "geo_coordinates", lambda: f"{fake.latitude()}, {fake.longitude()}"),
        ("remarks", "free_text_with_pii", note),
        ("summary", "none", fake.paragraph),
        ("firmware", "none", lambda: fake.numerify("%.#.##.%#")),
        ("gtin", "none", fake.ean13),
        ("parcel", "none", lambda: fake.numerify("4###############")),
        ("bin", "none", lambda: fake.numerify("###-##-####")),
        ("outlet", "none", lambda: fake.numerify("%####")),
        ("trace", "none", fake.uuid4),
        ("digest", "none", fake.sha1),
        ("seen", "none", lambda: fake.random_int(1_500_000_000, 1_800_000_000)),
        ("signed", "none", lambda: str(fake.date_between(date(2015, 1, 1), date(2025, 1, 1)))),
        ("reading", "none", lambda: round(fake.random.uniform(0, 90), 5)),
        ("occupation", "none", fake.job),
        ("nation", "none", fake.country),
        ("shade", "none", fake.color_name),
        ("phone_verified", "none", fake.boolean),
        ("agent", "none", fake.user_agent),
        ("link", "none", fake.uri),
        ("asset", "none", fake.file_name),
        ("nic", "none", fake.mac_address),
    ]
