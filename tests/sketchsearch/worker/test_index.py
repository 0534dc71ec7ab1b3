import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchmodel.embedding import unit
from sketchsearch.worker.index import GalleryIndex


@given(
    st.lists(st.tuples(st.integers(1, 12), st.integers(1, 40), st.booleans()), max_size=15),
    st.integers(1, 14),
    st.none() | st.lists(st.integers(1, 12)),
)
def test_the_index_agrees_with_plain_search_through_adds_and_removals(albums, k, among):
    rng, index = np.random.default_rng(0), GalleryIndex(8)
    live, last = {}, 0
    for owner, count, remove_some in albums:
        ids = np.arange(last + 1, last + count + 1)
        vectors = unit(rng.normal(size=8) + 0.2 * rng.normal(size=(count, 8)))
        index.add(np.column_stack([ids, ids, [owner] * count]), vectors)
        live |= {n: (owner, vector) for n, vector in zip(ids.tolist(), vectors, strict=True)}
        last += count
        if remove_some:
            gone = rng.integers(1, last + 1, last).tolist()
            index.remove(gone)
            live = {n: entry for n, entry in live.items() if n not in gone}
    queries = unit(rng.normal(size=(2, 8)))
    lists, people = index.search(queries, [k, 1], among)
    live = {n: entry for n, entry in live.items() if among is None or entry[0] in among}
    for query, wanted, hits in zip(queries, (k, 1), lists, strict=True):
        best = {}
        for n in sorted(live, key=lambda n: -live[n][1] @ query):
            best.setdefault(live[n][0], n)
        assert [hit.photo_id for hit in hits] == list(best.values())[:wanted]
        assert people == len(best)
