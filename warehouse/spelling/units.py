"""The signs that say what a number counts, and which of them mean the same."""

import re
from collections.abc import Iterable

PERCENT = "%"

_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|INR|PKR|BRL|MXN"
    "|ARS|CLP|COP|PEN|ZAR|NGN|KES|EGP|AED|SAR|ILS|SGD|HKD|TWD|KRW|THB|MYR|IDR|PHP|VND"
)
CURRENCY_WORD = rf"{_CODES}|(?:[kK]r|Fr|Rs|Rp)\.?|zł|Kč|Ft|lei|RM|TL|円|元"
CURRENCY = rf"(?:{CURRENCY_WORD}|[A-Z]{{0,2}}\p{{Sc}})"
_SIGNS = {
    "USD": "US$", "EUR": "€", "GBP": "£", "CAD": "C$ CA$", "AUD": "A$ AU$", "NZD": "NZ$", "BRL": "R$",
    "MXN": "MX$", "HKD": "HK$", "SGD": "S$", "TWD": "NT$", "JPY": "円 JP¥", "CNY": "元 RMB CN¥", "CHF": "Fr",
    "INR": "₹", "KRW": "₩", "RUB": "₽", "UAH": "₴", "TRY": "₺ TL", "ILS": "₪", "THB": "฿", "VND": "₫",
    "PHP": "₱", "NGN": "₦", "PLN": "zł", "CZK": "Kč", "HUF": "Ft", "RON": "lei", "MYR": "RM", "IDR": "Rp",
    "kr": "Kr",
}  # fmt: skip
_CODE_OF = {sign: code for code, signs in _SIGNS.items() for sign in signs.split()}
# Several countries write these signs. A file that has both `$` and `USD` may well mean two currencies.
_USUAL_CODE_OF = {"$": "USD", "¥": "JPY", "Rs": "INR"}


def currencies(signs: Iterable[str]) -> list[str]:
    """One of the signs for each currency that they name."""
    return sorted({_code(sign): sign for sign in signs}.values())


def names_a_currency(header: str) -> bool:
    words = {word.upper() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+|.", header)}
    return not words.isdisjoint([*_CODES.split("|"), *"$€£¥₹"])


def unit_of(sign: str) -> str:
    """What files that each use one sign must agree on."""
    return _USUAL_CODE_OF.get(_code(sign), _code(sign))


def _code(sign: str) -> str:
    return _CODE_OF.get(sign.rstrip("."), sign.rstrip("."))
