"""Runs in Presidio's own environment. Reads columns on standard input, and prints what it finds in each value."""

import json
import re
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine, predefined_recognizers
from presidio_analyzer.nlp_engine import NlpEngineProvider

# Or it would fetch the list of public suffixes.
tldextract.tldextract.TLD_EXTRACTOR = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

models = [{"lang_code": "en", "model_name": "en_core_web_sm"}]
engine = AnalyzerEngine(
    nlp_engine=NlpEngineProvider(nlp_configuration={"nlp_engine_name": "spacy", "models": models}).create_engine()
)
for name in ("EsNif", "EsNie", "PlPesel", "ItFiscalCode", "InAadhaar", "InPan", "UkNino", "FiPersonalIdentityCode"):
    engine.registry.add_recognizer(getattr(predefined_recognizers, f"{name}Recognizer")(supported_language="en"))
batches = BatchAnalyzerEngine(engine)


def analyse(column):
    texts = [str(value) for value in column["values"] if value is not None]
    context = re.findall(r"[A-Z]?[a-z]+|[^\W_]+", column["column"])
    found = batches.analyze_iterator(texts, "en", batch_size=200, context=context)
    return [
        [(each.entity_type, each.score, (each.end - each.start) / len(text)) for each in results]
        for text, results in zip(texts, found, strict=True)
    ]


columns = json.load(sys.stdin)
analyse(columns[0])
started = time.process_time()
results = [analyse(column) for column in columns]
json.dump({"seconds": time.process_time() - started, "results": results}, sys.stdout)
