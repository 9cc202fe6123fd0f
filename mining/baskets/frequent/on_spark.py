"""Apriori on a cluster: the baskets and their bitmaps stay there, and each level's counts come home."""

import math

from cubemine.mining.baskets.frequent.bitmaps import Layout
from cubemine.mining.baskets.frequent.tree import Tree
from cubemine.sql import Step, steps

_SQL, _SHARED = steps("spark_baskets"), steps("apriori")
_BASKETS_IN_SHARE = 500_000
_WIDEST = 16


def search_on_spark(tree: Tree) -> None:
    """A whole level at a time, since each statement costs a cluster a good part of a second."""
    scratch = tree.items.scratch
    scratch.keep("baskets", _SQL["baskets"].fill(occurrences=tree.items.occurrences()))
    scratch.gather("counted", _SHARED["item_counts"].fill(baskets="baskets"))
    tree.plant(_SQL["roots"])
    if tree.max_length == 1 or (ranks := tree.ranks()) < 2:
        return
    scratch.report("Counting pairs")
    siblings = _grow(tree, _SQL["pairs"].fill(ranks=ranks), 2)
    if siblings is None:
        return
    typical = scratch.engine.value(_SQL["typical_baskets"].fill(pairs=siblings))
    layout = Layout(min(math.ceil(typical / 64), _WIDEST))
    words = [f"w{number}" for number in range(layout.width)]
    bitmaps = _SQL["pair_bitmaps"].fill(
        pairs=siblings,
        baskets_in_share=_BASKETS_IN_SHARE,
        width=layout.width,
        words=", ".join(words),
        gathered_words=", ".join(
            f"bit_or(if(word % {layout.width} = {place}, bits, 0)) AS {word}"
            for place, word in enumerate(words)
        ),
    )
    for length in range(3, tree.items.count + 1):
        scratch.report(f"Counting sets of {length}, with {tree.found:,} found")
        scratch.keep("words", bitmaps)
        counts = _SHARED["extensions"].fill(bitmaps="words", share="true", shared_bits=layout.shared_bits)
        if not (siblings := _grow(tree, counts, length)):
            return
        longer = _SHARED["extension_bitmaps"].fill(
            bitmaps="words", siblings=siblings, shared_words=layout.shared_words
        )
        bitmaps = _SQL["filled_bitmaps"].fill(bitmaps=longer, any_word=" | ".join(words))


def _grow(tree: Tree, counts: Step, length: int) -> Step | None:
    """Add the frequent sets of one length. Returns those that are worth extending, if any are."""
    scratch, first = tree.items.scratch, tree.next_node
    frequent = _SQL["frequent"].fill(
        counts=counts,
        floor=tree.floor,
        order="ORDER BY count DESC" if tree.keep else "",
        most=min(tree.max_results + 1, 2**31 - 1),
    )
    scratch.gather("counted", Step(counts.name, frequent.text))
    tree.grow(Step(counts.name, "FROM counted"), length)
    siblings = tree.siblings(first, length)
    return siblings if siblings and scratch.engine.rows(f"FROM ({siblings}) LIMIT 1") else None
