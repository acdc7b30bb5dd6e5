"""Documents about things that do not exist."""

import json
from pathlib import Path

CHINESE = {
    "film": "《雾港灯火》是一部剧情片。影片由岑望舒执导。片长一百零五分钟。它在秋天上映。",
    "director": "岑望舒是一位电影人。她喜欢养猫。她出生在宁波。她的父亲是木匠。",
    "painter": "陆青禾是一位画家。他喜欢下棋。他出生在兰州。他的母亲是医生。",
    "bridge": "白鹭桥是一座石拱桥。当地人常来散步。全长三百米。桥头有一家茶馆。",
    "tunnel": "黑松隧道是一条公路隧道。冬天时常关闭。全长两千米。",
}
ENGLISH = {
    "Harbour_Lights": "Harbour Lights is a drama. It was directed by Mira Okonkwo. It runs long.",
    "b": "Mira Okonkwo is a film maker. She keeps cats. She was born in Leeds.",
    "c": "Tomas Brandt is a painter. He plays chess. He was born in Graz.",
    "d": "Otters live by rivers. They are hunting fishes at dusk. Their fur is dense.",
}
WIKI = {
    "id": "Elm_Hall_-LRB-museum-RRB-",
    "text": "It is a museum . It opened -LRB- late -RRB- in 1931 . ",
    "lines": "0\tIt is a museum .\tmuseum\n1\t\n2\tIt opened -LRB- late -RRB- in 1931 .\n3\t",
}


def write_lines(path, records, encoding="utf-8"):
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    Path(path).write_bytes("".join(lines).encode(encoding))
    return Path(path)


def records(texts):
    return [{"id": name, "text": text} for name, text in texts.items()]
