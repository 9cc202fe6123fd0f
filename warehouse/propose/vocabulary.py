"""What the words in a header usually mean."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


IDS = _set("id key code number sku upc ean gtin isbn barcode plu uuid guid ref reference")
NAMES = _set("name title description label detail")
SUFFIXES = IDS | NAMES
PRODUCTS = _set("product item article sku goods material track book")
CUSTOMERS = _set("customer client buyer user member household shopper subscriber guest account patient")
STORES = _set("store shop branch outlet site location restaurant")
FAMILIES = {"product": PRODUCTS, "customer": CUSTOMERS, "store": STORES}
ORDERS = _set("order invoice transaction receipt basket ticket bill booking cart sale purchase checkout")
OTHER_THINGS = _set(
    "employee supplier vendor warehouse promotion campaign shipper rep person manager seller cashier clerk"
)

# Coarse to fine. A whole rank always nests; the data decides where one with a fraction belongs.
PLACES = {
    "continent": 1, "market": 1.5, "country": 2, "territory": 2.3, "zone": 2.4, "region": 2.5, "area": 2.6,
    "state": 3, "province": 3, "district": 3.5, "county": 4, "city": 5, "town": 5,
}  # fmt: skip
KINDS_OF_PRODUCT = {
    "division": 0.5, "family": 1.2, "department": 1.5, "line": 1.7, "group": 1.8, "category": 2,
    "subcategory": 3, "aisle": 3.2, "class": 3.3, "type": 3.5, "brand": 3.7, "model": 3.9,
}  # fmt: skip
KINDS_OF_CUSTOMER = {"segment": 0.5, "group": 0.6, "tier": 0.7, "type": 0.8}

QUANTITIES = _set("quantity units pieces")
REVENUES = ("revenue", "sales", "turnover", "amount", "total", "subtotal", "net", "gross", "value", "spend")
PRICES = _set("price msrp srp rrp mrp")
PER_UNIT = _set("unit each per list retail standard")
WHOLE_LINE = _set("total extended line sum")
COSTS = _set("cost cogs")
CHARGES = _set("tax vat discount shipping freight fee tip refund commission coupon postage delivery")
OTHER_AMOUNTS = CHARGES | _set("weight margin count budget target")
PAYMENTS = _set("payment paid fee charge spent billed donation")
AMOUNT_ENDINGS = PAYMENTS | _set("income earning expense proceed sold volume demand")
BALANCES = _set("stock inventory balance hand headcount")
RUNNING = _set("running cumulative cum accumulated ytd qtd mtd")
RATIOS = _set("percent ratio rate share average mean median index factor probability per yoy growth")
READINGS = _set(
    "age rating score temperature satisfaction humidity speed tenure duration cpi unemployment fx"
)
LABELS = _set(
    "rank row line sequence version level tier status type class grade priority flag floor size "
    "center centre org office channel voucher register till terminal"
)
POSTAL = _set("postal zip")
CONTACTS = _set(
    "phone fax mobile email address street url website photo path picture image password contact "
    "latitude longitude comment note remark"
)
PERSONAL = _set("first last middle mi initial given surname prefix")
CALENDAR = _set("year quarter month week day weekday hour minute period fiscal")
DATES = _set("date time timestamp")
OTHER_DATES = _set(
    "ship shipped shipping delivery delivered due required birth stock updated modified end expiry "
    "signup registration joined hire paid cancelled estimated"
)

_SYNONYMS = {
    "number": "no nr num nbr nummer numero",
    "quantity": "qty qnty menge anzahl stuck stuckzahl quantite qte cantidad unidades aantal quantita "
    "quantidade pcs",
    "amount": "amt betrag montant importe monto bedrag importo valor",
    "revenue": "umsatz erlos ventes ventas omzet ingresos receita vendas fatturato",
    "total": "gesamt summe totaal totale",
    "price": "preis prix precio prijs prezzo preco",
    "unit": "einzel unitaire unitario",
    "cost": "kosten cout costo coste custo",
    "profit": "gewinn benefice beneficio ganancia winst lucro",
    "discount": "disc rabatt remise descuento korting sconto desconto",
    "currency": "curr ccy wahrung waehrung devise moneda valuta moeda",
    "tax": "mwst steuer tva iva btw",
    "date": "dt datum fecha datetime",
    "year": "yr fy jahr annee ano jaar",
    "quarter": "qtr quartal trimestre",
    "month": "monat mois mes maand",
    "customer": "cust kd kunde kunden cliente klant",
    "product": "prod produkt produit producto prodotto produto",
    "article": "art artikel articulo articolo",
    "order": "bestellung bestell auftrag auftrags commande pedido ordine bestelling",
    "invoice": "rechnung rechnungs beleg facture factura factuur fattura",
    "transaction": "txn trans tx",
    "receipt": "bon",
    "category": "kategorie warengruppe categorie categoria",
    "subcategory": "unterkategorie subcategoria subcat",
    "group": "gruppe groupe grupo groep",
    "department": "dept",
    "brand": "marke marque marca merk",
    "store": "filiale filial magasin tienda winkel negozio loja sucursal",
    "country": "land pays pais paese nation",
    "state": "bundesland estado",
    "province": "provincia provincie",
    "city": "stadt ort ville ciudad stad citta cidade",
    "postal": "plz cp cep postcode postleitzahl pincode",
    "name": "nom nombre naam nome",
    "first": "fname vorname prenom",
    "last": "lname nachname",
    "description": "desc bezeichnung beschreibung libelle designation descripcion omschrijving",
    "percent": "pct perc percentage prozent",
    "rate": "satz taux tasa aliquota",
    "family": "famille familia famiglia",
    "average": "avg",
    "phone": "tel telephone telefon",
    "latitude": "lat",
    "longitude": "lon lng",
    "sequence": "seq pos position",
}
_MEANS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}
_KNOWN = frozenset().union(
    *(IDS, NAMES, PRODUCTS, CUSTOMERS, STORES, ORDERS, OTHER_THINGS, PLACES, KINDS_OF_PRODUCT, QUANTITIES),
    *(KINDS_OF_CUSTOMER, REVENUES, PRICES, PER_UNIT, WHOLE_LINE, COSTS, CHARGES, BALANCES, RATIOS, READINGS),
    *(LABELS, POSTAL, CONTACTS, PERSONAL, CALENDAR, DATES, OTHER_DATES, RUNNING, _MEANS),
    _set("profit margin ordered sold full deal mode method payment return billing channel currency on of"),
)


def family_of(subject: Sequence[str]) -> str | None:
    """`product`, `customer` or `store`, if the last word means one of them."""
    return next((name for name, words in FAMILIES.items() if subject and subject[-1] in words), None)


def snake(text: str) -> str:
    """A header as a name in the model, in its own words."""
    return "_".join(written_words(text))


@cache
def written_words(header: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", header)
    spaced = spaced.lower().replace("%", " percent ").replace("#", " number ").replace("n°", " number ")
    spaced = re.sub(r"(?<![^\W_])(sub|e)[\W_]+(?=category|total|mail)", r"\1", spaced)
    pieces = re.findall(r"[^\W_]+", spaced)
    return tuple(word for piece in pieces for word in (header.isupper() and _split(piece)) or (piece,))


@cache
def words(header: str) -> tuple[str, ...]:
    """A header's words in plain English, singular: `QTYORDERED` gives quantity, ordered."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", header) if not unicodedata.combining(each))
    pieces = [piece.rstrip("0123456789") or piece for piece in written_words(plain)]
    found = [word for piece in pieces for word in _split(_singular(piece)) or (_singular(piece),)]
    return tuple(_MEANS.get(word, word) for word in found)


def _singular(word: str) -> str:
    if word in _KNOWN or word.endswith(("ss", "us")) or len(word) < 4:
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "sses")) else word.removesuffix("s")


@cache
def _split(word: str) -> tuple[str, ...]:
    """The fewest known words that spell one written without spaces, if any do."""
    if word in _KNOWN:
        return (word,)
    cuts = range(3, min(len(word) - 1, 20)) if len(word) < 60 else ()
    ways = [(word[:cut], *rest) for cut in cuts if word[:cut] in _KNOWN and (rest := _split(word[cut:]))]
    return min(ways, key=len, default=())
