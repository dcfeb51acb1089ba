"""A column as dates and times."""

import numpy as np
import polars as pl

from evenhand.study.columns import Columns

_MOMENT = r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]\w+[-/. ]\d{4})(?:[T ](\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?"
_ORDERS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y")


def read_times(columns: Columns, name: str) -> np.ndarray:
    """A column of dates, in its own time zone. Only one order of day and month may fit, as 3/4 may be March or April.

    The order is judged on the whole file, since a filter may have removed the rows that show it.
    """
    codes, text = columns.distinct(name)
    date, hour, minute, second, half_day = text.str.extract_groups(_MOMENT).struct.unnest().get_columns()
    date = date.str.replace_all(r"[/. ]", "-")
    readings = [date.str.to_date(order, strict=False) for order in _ORDERS]
    days = min(readings, key=pl.Series.null_count)
    remedy = "Save dates with the year first."
    unreadable = (days.is_null() & (text != "NA")).fill_null(False).to_numpy()[codes]
    columns.refuse(unreadable, f"Column '{name}' holds no date such as 2024-03-31", remedy)
    for other in readings:
        if other.null_count() == days.null_count():
            doubtful = (other != days).fill_null(False).to_numpy()[codes]
            columns.refuse(doubtful, f"Column '{name}' may have the day or the month first", remedy)

    hours, minutes, seconds = (part.cast(pl.Int64).fill_null(0).to_numpy() for part in (hour, minute, second))
    half_days = half_day.str.to_lowercase().fill_null("").to_numpy()
    hours = np.select([half_days == "am", half_days == "pm"], [hours % 12, hours % 12 + 12], hours)
    return (days.to_numpy() + (3600 * hours + 60 * minutes + seconds).astype("timedelta64[s]"))[codes]
