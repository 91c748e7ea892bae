"""How well `project` places labels and tags, when it trains on the job's own text."""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import LABSE, VAEALIGN, add_jobs, header, measure, row

from vaealign.formats.annotations.conll import Conll
from vaealign.formats.text import read_lines

LABELS = [("europarl", "de"), ("europarl", "es"), ("xsid", "ar"), ("xsid", "tr"), ("xsid", "zh")]
MARKUP = [("glossary", "de"), ("glossary", "fr"), ("eurlex", "de"), ("eurlex", "fr")]
TAG = re.compile(r"<(/?)(\w+)(?: id=\"(\w+)\")?/?>")


def labelled(sentences) -> set:
    segments = map(Conll().parse, sentences)
    return {(at, *span) for at, each in enumerate(segments) for span in zip(each.spans, each.labels)}


def label_f1(found, wanted) -> float:
    """Micro F1 on exact span and type, in percent."""
    found, wanted = labelled(found), labelled(wanted)
    return 200 * len(found & wanted) / (len(found) + len(wanted))


def sentences(path: Path) -> list:
    return [item for _, item in Conll().items(read_lines(path))]


def tags(line: str) -> dict:
    """Each tag's offset in the plain text, by its kind and id."""
    found, opened, removed = {}, [], 0
    for tag in TAG.finditer(line):
        found[tag[1], tag[2], opened.pop() if tag[1] else tag[3]] = tag.start() - removed
        opened += [tag[3]] * (not tag[1] and not tag[0].endswith("/>"))
        removed += len(tag[0])
    return found


def inner_tag_accuracy(sources, found, wanted) -> float:
    """The share of the tags with text on both sides that are exactly in place, in percent."""
    right = []
    for source, ours, theirs in zip(sources, map(tags, found), map(tags, wanted), strict=True):
        plain = TAG.sub("", source)
        inner = (key for key, at in tags(source).items() if plain[:at].strip() and plain[at:].strip())
        right += [ours[key] == theirs.get(key) for key in inner]
    return 100 * sum(right) / len(right)


def scored(found: list, sources: list, wanted: list, first: int | None) -> str:
    if isinstance(wanted[0], str):
        return f"{inner_tag_accuracy(sources[:first], found[:first], wanted[:first]):.1f}"
    return f"{label_f1(found[:first], wanted[:first]):.1f}"


def main() -> None:
    arguments = add_jobs(argparse.ArgumentParser(description=__doc__))
    arguments.add_argument("--encoders", nargs="*", default=[LABSE])
    arguments.add_argument("--simalign", type=int, metavar="N", help="also compare on the first N sentences")
    options, peers, compared = arguments.parse_args(), {}, []
    ways, names = [[], *(["--encoder", name] for name in options.encoders)], ["default", *options.encoders]
    if few := options.simalign:
        from simalign_peer import ENCODERS, SimAlign

        peers = {f"SimAlign, {name}": SimAlign(name) for name in ENCODERS}
    header("job", *(f"{name}, {what}" for name in names for what in ("score", "time")))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, language in LABELS + MARKUP:
            if is_labels := (name, language) in LABELS:
                source, reference = (
                    options.jobs / f"labels/{name}.{side}.conll" for side in ("en", language)
                )
                plain = ("".join(f"{token}\tO\n" for token, _ in each) for each in sentences(reference))
            else:
                source, reference = (options.jobs / f"markup/{name}.{side}" for side in ("en", language))
                plain = (TAG.sub("", line) for line in read_lines(reference))
            (folder / "plain").write_text("".join(line + "\n" for line in plain), "utf-8")
            read = sentences if is_labels else lambda path: list(read_lines(path))
            cells, results, job = [], [], (read(source), read(reference))
            for way in ways:
                command = [*VAEALIGN, "project", "-q", "-s", source, "-t", "plain", "-o", "out", *way]
                cost = measure(command, folder)
                results.append(read(folder / "out"))
                cells += [scored(results[-1], *job, None), f"{cost.wall:.1f} s"]
            row(f"{name} {language}", *cells)
            for peer in peers.values():
                kind = "conll" if is_labels else "markup"
                plain = read(folder / "plain")[:few]
                plain = [[token for token, _ in each] for each in plain] if is_labels else plain
                results.append(peer.project(job[0][:few], plain, kind))
            compared.append([f"{name} {language}", *(scored(found, *job, few) for found in results)])
    if peers:
        header(f"first {few} sentences", *names, *peers)
        for cells in compared:
            row(*cells)


if __name__ == "__main__":
    main()
