import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmrc.vocab.script import to_simplified


@pytest.mark.parametrize(
    ("traditional", "simplified"),
    [
        ("看著", "看着"),
        ("她拿著書，看著名字發呆。", "她拿着书，看着名字发呆。"),
        ("這位著名學者的著作影響顯著，著有三本書。", "这位著名学者的著作影响显著，著有三本书。"),
        ("兩人合著的書配合著插圖，看著有趣。", "两人合著的书配合着插图，看着有趣。"),
        ("乾隆吃了餅乾，然後很著急。", "乾隆吃了饼干，然后很着急。"),
        ("「Ｔｏｍ」與Ann，５個！", "「Ｔｏｍ」与Ann，５个！"),
    ],
)
def test_traditional_text_is_converted(traditional, simplified):
    assert to_simplified(traditional) == simplified


@pytest.mark.parametrize(
    "text",
    ["著作", "著名", "乾隆", "什么", "显著", "这本书由王力著。", "萧乾到过乾县，还讲过哪吒。"],
)
def test_simplified_text_is_unharmed(text):
    assert to_simplified(text) == text


@given(st.text(st.characters() | st.sampled_from("著乾後們这\0\ud800")))
def test_offsets_hold(text):
    assert len(to_simplified(text)) == len(text)
