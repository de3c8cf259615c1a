"""The Streamlit viewer. Its pages ask the library and draw the answer."""
