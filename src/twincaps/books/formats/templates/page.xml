<?xml version="1.0" encoding="UTF-8"?>
{% macro path(points) %}{{ points|map("join", ",")|join(" ") }}{% endmacro %}
{% set space = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15" %}
{% set reading = {"ltr": "left-to-right", "rtl": "right-to-left", "ttb": "top-to-bottom"}[direction] %}
<PcGts xmlns="{{ space }}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="{{ space }} {{ space }}/pagecontent.xsd">
  <Metadata>
    <Creator>twincaps</Creator>
    <Created>{{ now }}</Created>
    <LastChange>{{ now }}</LastChange>
  </Metadata>
  <Page imageFilename="{{ picture }}" imageWidth="{{ page.size[0] }}" imageHeight="{{ page.size[1] }}">
    {% if regions %}
    <ReadingOrder>
      <OrderedGroup id="order">
        {% for region in regions %}
        <RegionRefIndexed index="{{ loop.index0 }}" regionRef="r{{ loop.index }}"/>
        {% endfor %}
      </OrderedGroup>
    </ReadingOrder>
    {% endif %}
    {% for region in regions %}
    {% set region_id = "r%d"|format(loop.index) %}
    <TextRegion id="{{ region_id }}" readingDirection="{{ reading }}" textLineOrder="{{ "right-to-left" if direction == "ttb" else "top-to-bottom" }}">
      <Coords points="{{ path(region.outline) }}"/>
      {% for line in region.parts %}
      {% set line_id = "%sl%d"|format(region_id, loop.index) %}
      <TextLine id="{{ line_id }}{{ line.mark }}">
        <Coords points="{{ path(line.outline) }}"/>
        <Baseline points="{{ path(line.baseline) }}"/>
        {% for word in line.parts %}
        {% set word_id = "%sw%d"|format(line_id, loop.index) %}
        <Word id="{{ word_id }}">
          <Coords points="{{ path(word.outline) }}"/>
          {% for glyph in word.parts %}
          <Glyph id="{{ word_id }}g{{ loop.index }}">
            <Coords points="{{ path(glyph.outline) }}"/>
            <TextEquiv conf="{{ "%.3f"|format(glyph.confidence) }}"><Unicode>{{ glyph.text }}</Unicode></TextEquiv>
          </Glyph>
          {% endfor %}
          <TextEquiv><Unicode>{{ word.text }}</Unicode></TextEquiv>
        </Word>
        {% endfor %}
        {% if line.text %}
        <TextEquiv><Unicode>{{ line.text }}</Unicode></TextEquiv>
        {% endif %}
      </TextLine>
      {% endfor %}
    </TextRegion>
    {% endfor %}
  </Page>
</PcGts>
