"""What the polluted bank holds."""

STEPS = [
    "Odile looked at the label printer's queue and saw nothing stuck.",
    "Odile tried restarting the CUPS service, but the labels still came out blank.",
    "The assistant suggested reseating the USB cable.",
    "Odile printed another test page.",
    "助手建议先看一下打印日志。",
    "Odile is checking the driver version.",
]
CAUSE = "The root cause of the blank labels was that the driver was set to ribbon mode."
FIX = "The blank labels were fixed by switching the driver to direct thermal mode."
OLD, NEW = "The bakery's card reader is from SumUp.", "The bakery's card reader is now from Zettle."
TWINS = ["Odile is allergic to sesame.", "Odile 对芝麻过敏。"]
LASTING = [
    "Odile's son is called Bastien.",
    "Flour is ordered from the Hollins mill.",
    "The shop's oven is a Bongard.",
    "The van's engine is a diesel.",
]
