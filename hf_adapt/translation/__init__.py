"""Translate records with a Hub model, carrying their entities and spans through."""

from hf_adapt.translation.projection import Translation, TranslationReport, translate_records
from hf_adapt.translation.translator import Translator

__all__ = ["Translation", "TranslationReport", "Translator", "translate_records"]
