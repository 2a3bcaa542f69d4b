from unittest.mock import patch

import orjson
from hypothesis import given
from hypothesis import strategies as st

from exports import long_json
from exports.long_json import LongJson, long_document

values = st.lists(st.text(), max_size=2)


@given(st.lists(values, max_size=7), st.dictionaries(st.text(), values, max_size=7))
def test_the_pieces_are_the_bytes_of_the_whole(some, others):
    with patch.object(long_json, "_AT_ONCE", 3):
        pieces = long_document({"v": 1}, some=LongJson(list, some), others=LongJson(dict, others.items()))
        assert b"".join(pieces) == orjson.dumps({"v": 1, "some": some, "others": others})
