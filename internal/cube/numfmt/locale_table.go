package numfmt

import (
	"github.com/go-playground/locales/cs"
	"github.com/go-playground/locales/da"
	"github.com/go-playground/locales/de"
	"github.com/go-playground/locales/el"
	"github.com/go-playground/locales/en"
	"github.com/go-playground/locales/es"
	"github.com/go-playground/locales/fi"
	"github.com/go-playground/locales/fr"
	"github.com/go-playground/locales/hi"
	"github.com/go-playground/locales/hu"
	"github.com/go-playground/locales/it"
	"github.com/go-playground/locales/ja"
	"github.com/go-playground/locales/ko"
	"github.com/go-playground/locales/nb"
	"github.com/go-playground/locales/nl"
	"github.com/go-playground/locales/pl"
	"github.com/go-playground/locales/pt"
	"github.com/go-playground/locales/ro"
	"github.com/go-playground/locales/ru"
	"github.com/go-playground/locales/sv"
	"github.com/go-playground/locales/tr"
	"github.com/go-playground/locales/uk"
	"github.com/go-playground/locales/zh"
)

// knownLocales has the default first, and each language's main region before its others.
var knownLocales = [...]locale{
	{1033, "en-US", en.New, ".", ",", "$#,##0.00;($#,##0.00)", "m/d/yyyy", "dddd, mmmm d, yyyy", "h:nn:ss AM/PM"},
	{2057, "en-GB", en.New, ".", ",", "£#,##0.00", "dd/mm/yyyy", "dd mmmm yyyy", "hh:nn:ss"},
	{3081, "en-AU", en.New, ".", ",", "$#,##0.00", "d/mm/yyyy", "dddd, d mmmm yyyy", "h:nn:ss AM/PM"},
	{4105, "en-CA", en.New, ".", ",", "$#,##0.00", "yyyy-mm-dd", "mmmm d, yyyy", "h:nn:ss AM/PM"},
	{5129, "en-NZ", en.New, ".", ",", "$#,##0.00", "d/mm/yyyy", "dddd, d mmmm yyyy", "h:nn:ss AM/PM"},
	{6153, "en-IE", en.New, ".", ",", "€#,##0.00", "dd/mm/yyyy", "dddd d mmmm yyyy", "hh:nn:ss"},
	{7177, "en-ZA", en.New, ",", "\u00a0", "R#,##0.00", "yyyy/mm/dd", "dddd, dd mmmm yyyy", "hh:nn:ss"},
	{16393, "en-IN", en.New, ".", ",", "₹#,##0.00", "dd-mm-yyyy", "dd mmmm yyyy", "hh:nn:ss"},
	{18441, "en-SG", en.New, ".", ",", "$#,##0.00", "d/m/yyyy", "dddd, d mmmm yyyy", "h:nn:ss AM/PM"},
	{1031, "de-DE", de.New, ",", ".", "#,##0.00\u00a0€", "dd.mm.yyyy", "dddd, d. mmmm yyyy", "hh:nn:ss"},
	{3079, "de-AT", de.New, ",", ".", "\"€\u00a0\"#,##0.00", "dd.mm.yyyy", "dddd, d. mmmm yyyy", "hh:nn:ss"},
	{2055, "de-CH", de.New, ".", "’", "\"CHF\u00a0\"#,##0.00", "dd.mm.yyyy", "dddd, d. mmmm yyyy", "hh:nn:ss"},
	{1036, "fr-FR", fr.New, ",", "\u00a0", "#,##0.00\u00a0€", "dd/mm/yyyy", "dddd d mmmm yyyy", "hh:nn:ss"},
	{2060, "fr-BE", fr.New, ",", "\u00a0", "#,##0.00\u00a0€", "dd-mm-yy", "dddd d mmmm yyyy", "hh:nn:ss"},
	{3084, "fr-CA", fr.New, ",", "\u00a0", "#,##0.00\u00a0$", "yyyy-mm-dd", "d mmmm yyyy", "hh:nn:ss"},
	{4108, "fr-CH", fr.New, ",", "\u00a0", "#,##0.00\u00a0\"CHF\"", "dd.mm.yyyy", "dddd, d mmmm yyyy", "hh:nn:ss"},
	{3082, "es-ES", es.New, ",", ".", "#,##0.00\u00a0€", "dd/mm/yyyy", `dddd, d "de" mmmm "de" yyyy`, "h:nn:ss"},
	{1034, "es-ES", es.New, ",", ".", "€#,##0.00", "dd/mm/yyyy", `dddd, d "de" mmmm "de" yyyy`, "h:nn:ss"},
	{2058, "es-MX", es.New, ".", ",", "$#,##0.00", "dd/mm/yyyy", `dddd, d "de" mmmm "de" yyyy`, "hh:nn:ss"},
	{11274, "es-AR", es.New, ",", ".", "\"$\u00a0\"#,##0.00", "d/m/yyyy", `dddd, d "de" mmmm "de" yyyy`, "hh:nn:ss"},
	{1040, "it-IT", it.New, ",", ".", "#,##0.00\u00a0€", "dd/mm/yyyy", "dddd d mmmm yyyy", "hh:nn:ss"},
	{1043, "nl-NL", nl.New, ",", ".", "\"€\u00a0\"#,##0.00", "d-m-yyyy", "dddd d mmmm yyyy", "hh:nn:ss"},
	{2067, "nl-BE", nl.New, ",", ".", "\"€\u00a0\"#,##0.00", "d/mm/yyyy", "dddd d mmmm yyyy", "h:nn:ss"},
	{1046, "pt-BR", pt.New, ",", ".", "\"R$\u00a0\"#,##0.00", "dd/mm/yyyy", `dddd, d "de" mmmm "de" yyyy`, "hh:nn:ss"},
	{2070, "pt-PT", pt.New, ",", "\u00a0", "#,##0.00\u00a0€", "dd/mm/yyyy", `d "de" mmmm "de" yyyy`, "hh:nn:ss"},
	{1030, "da-DK", da.New, ",", ".", "#,##0.00\u00a0\"kr.\"", "dd-mm-yyyy", "d. mmmm yyyy", "hh:nn:ss"},
	{1035, "fi-FI", fi.New, ",", "\u00a0", "#,##0.00\u00a0€", "d.m.yyyy", "dddd d. mmmm yyyy", "h.nn.ss"},
	{1044, "nb-NO", nb.New, ",", "\u00a0", "\"kr\u00a0\"#,##0.00", "dd.mm.yyyy", "dddd d. mmmm yyyy", "hh:nn:ss"},
	{1053, "sv-SE", sv.New, ",", "\u00a0", "#,##0.00\u00a0\"kr\"", "yyyy-mm-dd", `"den" d mmmm yyyy`, "hh:nn:ss"},
	{1029, "cs-CZ", cs.New, ",", "\u00a0", "#,##0.00\u00a0\"Kč\"", "dd.mm.yyyy", "dddd d. mmmm yyyy", "h:nn:ss"},
	{1032, "el-GR", el.New, ",", ".", "#,##0.00\u00a0€", "d/m/yyyy", "dddd, d mmmm yyyy", "hh:nn:ss"},
	{1038, "hu-HU", hu.New, ",", "\u00a0", "#,##0.00\u00a0\"Ft\"", "yyyy. mm. dd.", "yyyy. mmmm d., dddd", "h:nn:ss"},
	{1045, "pl-PL", pl.New, ",", "\u00a0", "#,##0.00\u00a0\"zł\"", "dd.mm.yyyy", "dddd, d mmmm yyyy", "hh:nn:ss"},
	{1048, "ro-RO", ro.New, ",", ".", "#,##0.00\u00a0\"lei\"", "dd.mm.yyyy", "dddd, d mmmm yyyy", "hh:nn:ss"},
	{1049, "ru-RU", ru.New, ",", "\u00a0", "#,##0.00\u00a0₽", "dd.mm.yyyy", `d mmmm yyyy "г."`, "h:nn:ss"},
	{1055, "tr-TR", tr.New, ",", ".", "₺#,##0.00", "d.mm.yyyy", "d mmmm yyyy dddd", "hh:nn:ss"},
	{1058, "uk-UA", uk.New, ",", "\u00a0", "#,##0.00\u00a0₴", "dd.mm.yyyy", `d mmmm yyyy "р."`, "hh:nn:ss"},
	{1081, "hi-IN", hi.New, ".", ",", "₹#,##0.00", "dd-mm-yyyy", "dd mmmm yyyy", "hh:nn:ss"},
	{1041, "ja-JP", ja.New, ".", ",", "¥#,##0", "yyyy/mm/dd", "yyyy年m月d日", "h:nn:ss"},
	{1042, "ko-KR", ko.New, ".", ",", "₩#,##0", "yyyy-mm-dd", "yyyy년 m월 d일 dddd", "h:nn:ss"},
	{2052, "zh-CN", zh.New, ".", ",", "¥#,##0.00", "yyyy/m/d", "yyyy年m月d日", "h:nn:ss"},
	{1028, "zh-TW", zh.New, ".", ",", `"NT$"#,##0.00`, "yyyy/m/d", "yyyy年m月d日", "hh:nn:ss"},
}
