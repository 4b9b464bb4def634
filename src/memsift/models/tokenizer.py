"""Text to token ids, by whichever of three kinds of tokenizer a converted model has."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile
from weakref import WeakValueDictionary

from sentencepiece import SentencePieceProcessor

START, END, UNKNOWN = 0, 2, 3
"""In XLM-R's vocabulary. DeBERTa's has another start."""
MOST_TOKENS = 128
"""What a ModernBERT or a DeBERTa reads at once. Up to this length, DeBERTa has a bucket for each distance."""

_LOADED: WeakValueDictionary[int, SentencePieceProcessor] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class Tokenizer:
    encode: Callable[[str], list[int]]
    start: int = START
    end: int = END
    locate: Callable[[str], tuple[list[int], list[tuple[int, int]]]] | None = None
    """Gives the token ids, and each token's span of characters."""


def save_tokenizer(source: Path, target: Path, model_type: str) -> None:
    """Save a model's tokenizer for sentencepiece or tiktoken if possible. `tokenizers` takes four times the memory."""
    if model_type == "deberta-v2":
        (target / "tokenizer.model").write_bytes(sentencepiece_model(source / "tokenizer.json"))
        return
    if (pieces := source / "sentencepiece.bpe.model").is_file():
        copyfile(pieces, target / "tokenizer.model")
        return
    copyfile(source / "tokenizer.json", target / "tokenizer.json")
    published = json.loads((target / "tokenizer.json").read_bytes())
    steps = (published["pre_tokenizer"] or {}).get("pretokenizers", [])
    # These settings identify a tokenizer that was made from a tiktoken vocabulary.
    if published["model"].get("ignore_merges") and [step["type"] for step in steps] == ["Split", "ByteLevel"]:
        general, vocabulary, byte_of = _general(target), published["model"]["vocab"], _byte_alphabet()
        spelt = (bytes(map(byte_of.__getitem__, token)) for token in vocabulary)
        lines = [b"%s %d" % (b64encode(token), rank) for token, rank in zip(spelt, vocabulary.values(), strict=True)]
        head = json.dumps([steps[0]["pattern"]["Regex"], general.start, general.end]).encode()
        (target / "tokenizer.ranks").write_bytes(b"\n".join([head, *lines]))
        (target / "tokenizer.json").unlink()


def sentencepiece_model(tokenizer_json: Path) -> bytes:
    """DeBERTa's tokenizer for sentencepiece, which runs it in a sixth of the memory."""
    from sentencepiece import sentencepiece_model_pb2  # Needed for conversion only.

    described = json.loads(tokenizer_json.read_text("utf-8"))
    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    kinds = model.SentencePiece
    unknown = described["model"]["unk_id"]
    for number, (piece, score) in enumerate(described["model"]["vocab"]):
        # Special and byte tokens have no score, and must never be matched in text.
        kind = kinds.UNKNOWN if number == unknown else kinds.NORMAL if score else kinds.CONTROL
        model.pieces.add(piece=piece, score=score, type=kind)
    [table] = [step for step in described["normalizer"]["normalizers"] if step["type"] == "Precompiled"]
    model.normalizer_spec.precompiled_charsmap = b64decode(table["precompiled_charsmap"])
    return bytes(model.SerializeToString())


def open_tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.model").is_file():
        return _by_pieces(sentencepiece(folder))
    return _ranked(folder) if (folder / "tokenizer.ranks").is_file() else _general(folder)


def sentencepiece(folder: Path) -> SentencePieceProcessor:
    """Load a sentencepiece model once: it is large, and several models share it."""
    model = (folder / "tokenizer.model").read_bytes()
    if (loaded := _LOADED.get(key := zlib.crc32(model))) is None:
        loaded = _LOADED[key] = SentencePieceProcessor(model_proto=model)
    return loaded


def _by_pieces(processor: SentencePieceProcessor) -> Tokenizer:
    is_xlm = processor.unk_id() != UNKNOWN

    def numbered(pieces: list[int]) -> list[int]:
        # XLM-R numbers its tokens one higher than its sentencepiece model does.
        return [piece + 1 if piece else UNKNOWN for piece in pieces] if is_xlm else pieces

    def locate(text: str) -> tuple[list[int], list[tuple[int, int]]]:
        found = processor.encode(text, out_type="offset_mapping")
        return numbered(found["ids"]), found["offsets"]

    start = START if is_xlm else processor.piece_to_id("[CLS]")
    return Tokenizer(lambda text: numbered(processor.encode(text)), start, END, locate)


def _ranked(folder: Path) -> Tokenizer:
    import tiktoken

    with (folder / "tokenizer.ranks").open("rb") as lines:
        pattern, start, end = json.loads(next(lines))
        ranks = {b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    # A pruned vocabulary lacks some bytes, such as control characters. tiktoken needs all, and the model skips those.
    known = max(ranks.values()) + 1
    ranks |= {bytes([byte]): known + byte for byte in range(256) if bytes([byte]) not in ranks}
    encoding = tiktoken.Encoding(folder.name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return Tokenizer(lambda text: [token for token in encoding.encode_ordinary(text) if token < known], start, end)


def _general(folder: Path) -> Tokenizer:
    import tokenizers

    compiled = tokenizers.Tokenizer.from_file(folder / "tokenizer.json").compile()

    def encode(text: str, *, marked: bool = False) -> list[int]:
        found = compiled.encode(
            text, add_special_tokens=marked, encode_special_tokens=True, padding=None, truncation=None
        )
        return list(found.ids)

    start, end = encode("", marked=True)
    return Tokenizer(encode, start, end)


def _byte_alphabet() -> dict[str, int]:
    """Byte-level vocabularies write a printable byte as itself, and the others as the characters from U+0100 on."""
    plain = [byte for byte in range(256) if chr(byte).isprintable() and not chr(byte).isspace()]
    others = sorted(set(range(256)) - set(plain))
    return {chr(byte): byte for byte in plain} | {chr(256 + place): byte for place, byte in enumerate(others)}
