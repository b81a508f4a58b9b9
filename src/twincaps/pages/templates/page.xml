<?xml version="1.0" encoding="UTF-8"?>
{% macro path(points) %}{{ points|map("join", ",")|join(" ") }}{% endmacro %}
{% macro coords(box) %}<Coords points="{{ path([box[:2], (box[2], box[1]), box[2:], (box[0], box[3])]) }}"/>{% endmacro %}
{% set reading = {"ltr": "left-to-right", "rtl": "right-to-left", "ttb": "top-to-bottom"}[direction] %}
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
  <Metadata>
    <Creator>twincaps</Creator>
    <Created>{{ now }}</Created>
    <LastChange>{{ now }}</LastChange>
  </Metadata>
  <Page imageFilename="{{ picture }}" imageWidth="{{ page.size[0] }}" imageHeight="{{ page.size[1] }}">
    {% if symbols %}
    <TextRegion id="region" readingDirection="{{ reading }}" textLineOrder="{{ "right-to-left" if direction == "ttb" else "top-to-bottom" }}">
      {{ coords(box_round(symbols)) }}
      {% for line in page.lines %}
      {% set line_id = "l%d"|format(loop.index) %}
      <TextLine id="{{ line_id }}">
        <Coords points="{{ path(line.outline) }}"/>
        <Baseline points="{{ path(line.baseline) }}"/>
        {% for word in line.words %}
        {% set word_id = "%sw%d"|format(line_id, loop.index) %}
        <Word id="{{ word_id }}">
          {{ coords(box_round(word)) }}
          {% for symbol in word %}
          <Glyph id="{{ word_id }}g{{ loop.index }}">
            {{ coords(symbol.box) }}
            <TextEquiv conf="{{ "%.3f"|format(symbol.probability) }}"><Unicode>{{ symbol.text }}</Unicode></TextEquiv>
          </Glyph>
          {% endfor %}
          <TextEquiv><Unicode>{{ word|join(joint, "text") }}</Unicode></TextEquiv>
        </Word>
        {% endfor %}
        <TextEquiv><Unicode>{{ line.text }}</Unicode></TextEquiv>
      </TextLine>
      {% endfor %}
    </TextRegion>
    {% endif %}
  </Page>
</PcGts>
