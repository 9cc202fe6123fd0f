dimensions:
  place:
    levels: {state: State, region: Region}
  purpose:
    levels: {purpose: Purpose}

facts:
  trips:
    source: $DATA/tourism/tourism.csv
    time: Quarter
    dimensions: [place, purpose]
    measures:
      trips: sum(Trips)
